package probe

import (
	"slices"
	"testing"
)

func TestTags(t *testing.T) {
	for _, c := range []struct {
		facts           Facts
		ordered, absent []string
	}{
		{
			Facts{Minor: 11, Machine: "x86_64", Libc: "glibc 2.36"},
			[]string{
				"cp311-cp311-manylinux_2_36_x86_64", "cp311-cp311-manylinux2014_x86_64", "cp311-cp311-manylinux1_x86_64",
				"cp311-abi3-manylinux_2_28_x86_64", "cp37-abi3-manylinux2010_x86_64", "py3-none-manylinux_2_17_x86_64",
				"cp311-none-any", "py3-none-any", "py30-none-any",
			},
			[]string{"cp311-cp311-manylinux_2_37_x86_64", "cp312-abi3-manylinux1_x86_64", "py3-none-musllinux_1_1_x86_64"},
		},
		{
			Facts{Minor: 13, ABIFlags: "t", Machine: "aarch64", Libc: "musl 1.2.5"},
			[]string{"cp313-cp313t-musllinux_1_2_aarch64", "cp313-cp313t-musllinux_1_1_aarch64", "py3-none-any"},
			[]string{"cp313-cp313-musllinux_1_2_aarch64", "cp39-abi3-musllinux_1_2_aarch64", "py3-none-manylinux2014_aarch64"},
		},
		{
			Facts{Minor: 9, ABIFlags: "d", Machine: "x86_64", Is32Bit: true, Libc: "glibc 2.17"},
			[]string{"cp39-cp39d-manylinux2014_i686", "cp39-cp39-manylinux2014_i686"},
			[]string{"cp39-cp39-manylinux2014_x86_64"},
		},
	} {
		tags := c.facts.Tags()
		found := slices.DeleteFunc(tags, func(tag string) bool { return !slices.Contains(c.ordered, tag) && !slices.Contains(c.absent, tag) })
		if !slices.Equal(found, c.ordered) {
			t.Errorf("%+v: got %q, want %q", c.facts, found, c.ordered)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"executable":"/bin/python3","library":"/lib","minor":13,"version":"3.13.0+","libc":"glibc 2.36"}`)
	f.Fuzz(func(t *testing.T, answer string) {
		facts, err := parse([]byte(answer))
		if err == nil && !slices.Contains(facts.Tags(), "py3-none-any") {
			t.Errorf("no universal wheel fits %+v", facts)
		}
	})
}
