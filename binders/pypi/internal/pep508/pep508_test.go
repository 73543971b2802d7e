package pep508

import (
	"strings"
	"testing"
)

var linux = map[string]string{
	"python_version": "3.11", "python_full_version": "3.11.7+", "sys_platform": "linux", "os_name": "posix",
	"platform_machine": "x86_64", "platform_python_implementation": "CPython", "platform_release": "6.1.0-18-amd64",
}

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"Foo.Bar_baz[Extra_One]":                     "foo-bar-baz[extra-one]",
		" a [ z , y, z ] ( >= 1 , < 2 ) ":            "a[y,z]>=1,<2",
		"a[]==1;os_name=='posix'":                    "a==1",
		"a @ https://u:secret@host/a;b ; extra=='x'": "a",
	} {
		if r, err := Parse(text); err != nil || r.String() != want || r.Direct != strings.Contains(text, "@") {
			t.Errorf("Parse(%q) = %v, %v", text, r, err)
		}
	}
	for _, text := range []string{
		"", "-a", "a[b", "a[b c]", "a 1.0", "a;", "a; os_name", "a; unknown == 'x'", "a; (extra == 'x'", "a; extra == 'x",
		"a; extra == 'x' and", "a; " + strings.Repeat("(", 100_000),
	} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%.40q was accepted", text)
		}
	}
}

func TestMarkers(t *testing.T) {
	for marker, want := range map[string]bool{
		`python_version > "3.9"`: true, `python_version < '3.9'`: false, `"3.12" > python_version`: true,
		`python_version == "3.*"`: true, `python_full_version >= "3.11.7"`: true, `python_version ~= "3.12"`: false,
		`python_version in "2.7 3.11"`: true, `"arm" not  in platform_machine`: true,
		`sys.platform=="linux"and python_implementation!="PyPy"`:          true,
		`os_name == "posix" or os_name == "nt" and sys_platform == "x"`:   true,
		`(os_name == "posix" or os_name == "nt") and sys_platform == "x"`: false,
		`platform_release >= "20"`:                                        false, `extra == "Extra_One"`: true, `'extra.one' != extra`: false,
	} {
		r, err := Parse("a; " + marker)
		if err != nil || r.Marker.Holds(linux, "extra-one") != want {
			t.Errorf("%s should be %v: %v", marker, want, err)
		}
	}
}

func TestAMarkerAfterAURL(t *testing.T) {
	for _, separator := range []string{" ;", "; ", "\t;\t"} {
		if r, err := Parse("a @ https://host/a;b" + separator + "os_name=='nt'"); err != nil || r.Marker.Holds(linux, "") {
			t.Errorf("the marker after %q is lost: %v", separator, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`a[b] (>=1) ; (extra == "b" or python_version < '3') and os_name not in "nt"`)
	f.Fuzz(func(t *testing.T, text string) {
		r, err := Parse(text)
		if err != nil {
			return
		}
		r.Marker.Holds(linux, "b")
		if again, err := Parse(r.String()); err != nil || again.String() != r.String() {
			t.Errorf("%q changes when it is printed: %v, %v", text, again, err)
		}
	})
}
