package manifest

import (
	"cmp"
	"regexp"
	"strings"

	"deps.dev/util/semver"

	"github.com/capbroker/capbroker/fault"
)

var (
	// Names become folders, so nothing here can be "..", ".bin" or a path.
	namePattern = regexp.MustCompile(`^(@[\w~-][\w.~-]*/[\w~-]|[A-Za-z0-9~-])[\w.~!*'()-]*$`)
	tagPattern  = regexp.MustCompile(`^[A-Za-z0-9][\w.~-]*$`)
)

// IsName reports whether a package can have this name.
func IsName(name string) bool {
	return len(name) <= 214 && namePattern.MatchString(name) && name != "node_modules"
}

// IsVersion reports whether text is one whole version.
func IsVersion(text string) bool {
	version, err := semver.NPM.Parse(text)
	release, _, _ := strings.Cut(text, "-")
	return err == nil && !version.IsWildcard() && strings.Count(release, ".") >= 2
}

// Compare orders two versions.
func Compare(a, b string) int { return semver.NPM.Compare(a, b) }

// Spec selects releases of one package in a registry.
type Spec struct {
	// Package is its name in the registry, which an alias hides.
	Package string
	// Text is a range or a tag.
	Text   string
	within *semver.Constraint
}

// SplitName splits NAME[@REST], where NAME may have a scope.
func SplitName(text string) (name, rest string) {
	unscoped, scoped := strings.CutPrefix(text, "@")
	name, rest, _ = strings.Cut(unscoped, "@")
	if scoped {
		name = "@" + name
	}
	return name, rest
}

// ParseSpec reads one entry of "dependencies". Its errors quote no URL, as one may hold a login.
func ParseSpec(name, text string) (Spec, error) {
	if aliased, isAlias := strings.CutPrefix(text, "npm:"); isAlias && IsName(name) {
		name, text = SplitName(aliased)
	}
	if !IsName(name) {
		return Spec{}, fault.New(fault.Unsupported, "a dependency has a name that no package can have")
	}
	spec := Spec{Package: name, Text: cmp.Or(strings.TrimSpace(text), "*")}
	if kind := ForeignSource(spec.Text); kind != "" {
		return Spec{}, fault.New(fault.Unsupported, "%s comes from %s, and only a registry's packages are bound", name, kind).
			WithHint("choose a release that depends only on published packages")
	}
	within, err := semver.NPM.ParseConstraint(spec.Text)
	switch {
	case err == nil:
		spec.within = within
	case !tagPattern.MatchString(spec.Text):
		return Spec{}, fault.New(fault.Unsupported, "%.80q is neither a version range nor a tag of %s", spec.Text, name)
	}
	return spec, nil
}

// ForeignSource names the place that text points to, if that is not a registry.
func ForeignSource(text string) string {
	scheme, _, hasScheme := strings.Cut(text, ":")
	switch {
	case strings.HasPrefix(text, ".") || strings.HasPrefix(text, "/") || strings.HasPrefix(text, "~/"):
		return "a local path"
	case !hasScheme && !strings.Contains(text, "/"):
		return ""
	case !hasScheme || strings.HasPrefix(scheme, "git") || scheme == "bitbucket" || scheme == "gist":
		return "a git repository"
	case scheme == "file" || scheme == "link" || scheme == "workspace":
		return "a local path"
	}
	return "a URL"
}

// IsTag reports whether Text is a tag.
func (s Spec) IsTag() bool { return s.within == nil }

// Allows reports whether a release will do. Tags move, so any release will do for one.
func (s Spec) Allows(m *Manifest) bool {
	return m.Name == s.Package && (s.IsTag() || s.Text == "*" || s.within.Match(m.Version))
}

// Includes reports whether a version is in the range. Unlike Allows, "*" leaves out pre-releases.
func (s Spec) Includes(version string) bool { return s.within != nil && s.within.Match(version) }

// Exactly selects m alone.
func (m *Manifest) Exactly() Spec {
	within, _ := semver.NPM.ParseConstraint(m.Version) // every version is also a range
	return Spec{Package: m.Name, Text: m.Version, within: within}
}
