package pep440

import (
	"cmp"
	"strings"
	"testing"
)

func parse(t *testing.T, text string) Version {
	t.Helper()
	v, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestOrder(t *testing.T) {
	// Each line is one version, in its different spellings.
	ascending := []string{
		"0.9", "1.0.dev1 1.0-DEV_1", "1.0a0 1.0.alpha", "1.0a1.dev0", "1.0a1", "1.0a1.post1", "1.0b2 1.0beta2",
		"1.0rc1 1.0c1 1.0-pre.1", "1 1.0 1.0.0 v1.00 0!1", "1.0+abc", "1.0+abc.2 1.0+ABC-02", "1.0+abc.10", "1.0+5",
		"1.0.post0 1.0.post", "1.0.post1.dev3", "1.0.post1 1.0-1 1.0r1 1.0_rev1", "1.0.0.1", "1.2", "1.10", "20240101120000", "1!0.1",
	}
	for i, earlier := range ascending {
		for j, later := range ascending {
			for a := range strings.FieldsSeq(earlier) {
				for b := range strings.FieldsSeq(later) {
					if got := parse(t, a).Compare(parse(t, b)); got != cmp.Compare(i, j) {
						t.Errorf("Compare(%s, %s) = %d", a, b, got)
					}
				}
			}
		}
	}
}

func TestContains(t *testing.T) {
	for _, test := range []struct{ specifier, in, out string }{
		{"", "0 1.0rc1 9!9", ""},
		{"==2.1", "2.1.0 2.1+cpu", "2.1.post1 2.1rc1 1!2.1"},
		{"==2.1+cpu", "2.1.0+CPU", "2.1 2.1+gpu"},
		{"== 1.2.*", "1.2 1.2.9 1.2rc1", "1.20 1!1.2"},
		{"!=1.0.*", "1.1", "1 1.0.3"},
		{"~=1.4.2", "1.4.2 1.4.9", "1.5 1.4.2rc1"},
		{"~=1.4", "1.9", "2.0 2.0a1"},
		{">=1,<2,", "1 1.9rc1", "2.0rc1 2.dev0 2"},
		{"<2rc2", "2rc1", "2rc2"},
		{"<2.post1", "2rc1 2 2.post0", "2.post1.dev0"},
		{"<=2.1", "2.1+cpu", "2.1.post1"},
		{">1", "1.0.1 1!0.1", "1.post1 1+cpu"},
		{">1.post1", "1.post2", "1.post1+cpu"},
		{">1rc1", "1 1.post1", "1rc1.post1"},
		{">=3.6.*", "3.6 3.13", "3.5"},
		{"===1.0", "1.0", "1.0.0"},
	} {
		s, err := ParseSpecifier(test.specifier)
		if err != nil {
			t.Fatal(err)
		}
		for want, versions := range map[bool]string{true: test.in, false: test.out} {
			for version := range strings.FieldsSeq(versions) {
				if s.Contains(parse(t, version)) != want {
					t.Errorf("%q contains %s should be %v", test.specifier, version, want)
				}
			}
		}
	}
}

func TestMalformed(t *testing.T) {
	for _, text := range []string{"", "latest", "1..0", "1.0+", "2004d", "1.99999999999999999999"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("the version %q was accepted", text)
		}
	}
	for _, text := range []string{"1.0", "=1", "=>1", "~=1", ">=1+cpu", "==1rc1.*", ">=1 <2", "==="} {
		if _, err := ParseSpecifier(text); err == nil {
			t.Errorf("the specifier %q was accepted", text)
		}
	}
}

func FuzzSpecifier(f *testing.F) {
	f.Add(">=1!2.0a1,!=3.*", "1!2.0.post1.dev2+a.1")
	f.Fuzz(func(t *testing.T, specifier, version string) {
		v, err := Parse(version)
		if err != nil {
			return
		}
		if own, err := ParseSpecifier("==" + v.String()); err != nil || !own.Contains(v) {
			t.Errorf("%q does not equal itself: %v", v, err)
		}
		if s, err := ParseSpecifier(specifier); err == nil {
			if again, err := ParseSpecifier(s.String()); err != nil || again.Contains(v) != s.Contains(v) {
				t.Errorf("%q changes when it is printed: %v", specifier, err)
			}
		}
	})
}
