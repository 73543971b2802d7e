package probe

import (
	"fmt"
	"slices"
	"strings"
)

// Tags are those of the wheels that fit, best first, in the order that
// packaging.tags gives them.
func (f Facts) Tags() []string {
	var tags []string
	platforms := f.platforms()
	add := func(python, abi string) {
		for _, platform := range platforms {
			tags = append(tags, python+"-"+abi+"-"+platform)
		}
	}
	own, stable := fmt.Sprintf("cp3%d", f.Minor), "abi3"
	if f.freeThreaded() {
		stable = "abi3t"
	}
	add(own, own+f.ABIFlags)
	if release, debug := strings.CutSuffix(f.ABIFlags, "d"); debug {
		add(own, own+release)
	}
	add(own, stable)
	add(own, "none")
	for minor := f.Minor - 1; minor >= 2; minor-- {
		add(fmt.Sprintf("cp3%d", minor), stable)
	}

	generic := []string{fmt.Sprintf("py3%d", f.Minor), "py3"}
	for minor := f.Minor - 1; minor >= 0; minor-- {
		generic = append(generic, fmt.Sprintf("py3%d", minor))
	}
	for _, python := range generic {
		add(python, "none")
	}
	for _, python := range append([]string{own}, generic...) {
		tags = append(tags, python+"-none-any")
	}
	return tags
}

func (f Facts) platforms() []string {
	architectures := []string{f.Machine}
	switch {
	case f.Is32Bit && f.Machine == "x86_64":
		architectures = []string{"i686"}
	case f.Is32Bit && f.Machine == "aarch64", f.Machine == "armv8l":
		architectures = []string{"armv8l", "armv7l"}
	}
	var platforms []string
	for _, architecture := range architectures {
		platforms = append(platforms, "linux_"+architecture)
	}
	for _, architecture := range architectures {
		for _, policy := range f.policies(architecture) {
			platforms = append(platforms, policy+"_"+architecture)
		}
	}
	return platforms
}

// policies lists the manylinux or musllinux versions that the C library meets.
func (f Facts) policies(architecture string) []string {
	var libc string
	var major, newest uint8
	if _, err := fmt.Sscanf(f.Libc, "%s %d.%d", &libc, &major, &newest); err != nil {
		return nil
	}
	family, oldest := "manylinux", 17
	if libc == "musl" {
		family, oldest = "musllinux", 0
	} else if slices.Contains([]string{"x86_64", "i686"}, architecture) {
		oldest = 5
	}
	aliases := map[string]string{
		"manylinux_2_5": "manylinux1", "manylinux_2_12": "manylinux2010", "manylinux_2_17": "manylinux2014",
	}
	var policies []string
	for minor := int(newest); minor >= oldest; minor-- {
		policy := fmt.Sprintf("%s_%d_%d", family, major, minor)
		policies = append(policies, policy)
		if alias, ok := aliases[policy]; ok {
			policies = append(policies, alias)
		}
	}
	return policies
}
