package manifest

import (
	"fmt"
	"slices"
	"strings"

	"deps.dev/util/semver"
)

// Platform is the Node that a package will run on, in npm's words.
type Platform struct {
	Node string `json:"node"`
	OS   string `json:"os"`
	CPU  string `json:"cpu"`
	Libc string `json:"libc"`
}

func (p Platform) String() string {
	return fmt.Sprintf("Node %s for %s-%s with %s", p.Node, p.OS, p.CPU, p.Libc)
}

// Misfit says why a release cannot run on p's machine, or nothing if it can.
func (p Platform) Misfit(m *Manifest) string {
	for _, rule := range []struct {
		field, have string
		want        []string
	}{{"os", p.OS, m.OS}, {"cpu", p.CPU, m.CPU}, {"libc", p.Libc, m.Libc}} {
		if !admits(rule.want, rule.have) {
			return fmt.Sprintf("is for the %s %.80q, not %s", rule.field, strings.Join(rule.want, ", "), rule.have)
		}
	}
	return ""
}

func admits(list []string, value string) bool {
	onlyExcludes := !slices.ContainsFunc(list, func(entry string) bool { return !strings.HasPrefix(entry, "!") })
	return !slices.Contains(list, "!"+value) && (onlyExcludes || slices.Contains(list, value) || slices.Contains(list, "any"))
}

// Supports reports whether p's Node is within a release's "engines".
func (p Platform) Supports(m *Manifest) bool {
	if m.Engine == "" {
		return true
	}
	within, err := semver.NPM.ParseConstraint(m.Engine)
	return err == nil && within.Match(p.Node)
}
