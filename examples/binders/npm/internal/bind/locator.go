package bind

import (
	"strings"

	"github.com/git-pkgs/purl"
	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/examples/binders/npm/internal/manifest"
	"github.com/capbroker/capbroker/fault"
)

// locator is npm:NAME[@RANGE|@TAG][@DIGEST], or pkg:npm/NAME[@VERSION].
type locator struct {
	manifest.Spec
	digest digest.Digest
}

func malformed(problem string) error {
	return fault.New(fault.Usage, "the npm locator %s", problem).WithHint("write npm:NAME, npm:@SCOPE/NAME@RANGE or npm:NAME@TAG")
}

// parseLocator never quotes the text, which could be a URL with a login.
func parseLocator(text string) (l locator, err error) {
	text = binder.Normalize(text)
	rest, ours := strings.CutPrefix(text, "npm:")
	if strings.HasPrefix(text, "pkg:npm/") {
		parsed, err := purl.Parse(text)
		if err != nil || len(parsed.Qualifiers) > 0 || parsed.Subpath != "" {
			return l, malformed("is not a package URL with only a name and a version")
		}
		rest = parsed.FullName() + "@" + parsed.Version
	} else if !ours {
		return l, fault.New(fault.UnknownLocator, "this binder takes only npm: and pkg:npm/ locators")
	}
	if before, sum, pinned := strings.Cut(rest, "@sha256:"); pinned {
		if rest, l.digest = before, digest.NewDigestFromEncoded(digest.SHA256, sum); l.digest.Validate() != nil {
			return l, malformed("has a malformed digest")
		}
	}
	name, wanted := manifest.SplitName(rest)
	foreign := manifest.ForeignSource(wanted)
	if !manifest.IsName(name) && !strings.HasPrefix(name, "@") {
		foreign = manifest.ForeignSource(rest)
	}
	switch {
	case strings.HasPrefix(wanted, "npm:"):
		return l, malformed("is an alias, and must name the package itself")
	case foreign != "":
		return l, fault.New(fault.Unsupported, "the npm locator names %s, and only a registry's packages are bound", foreign).
			WithHint("publish it to a registry")
	case !manifest.IsName(name):
		return l, malformed("has no package's name")
	}
	if l.Spec, err = manifest.ParseSpec(name, wanted); err != nil {
		return l, malformed("has neither a version range nor a tag after its name")
	}
	return l, nil
}
