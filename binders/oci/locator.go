package oci

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	"github.com/package-url/packageurl-go"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/ociclient"
)

// localName stands for every layout and archive, as a binding holds no host
// path. With a digest it names stored content, and never reaches a registry.
const localName = "local"

// locator names an image in a registry or in a file.
type locator struct {
	// ref holds at most a digest when path is set.
	ref ociclient.Reference
	// path is PATH[:NAME].
	path string
	// purlPlatform is what a package URL's qualifiers ask for.
	purlPlatform string
}

func parseLocator(text string) (locator, error) {
	kind, rest, _ := strings.Cut(text, ":")
	switch {
	case strings.EqualFold(kind, "pkg"):
		return parsePURL(text)
	case isPath(rest):
		return parsePath(rest)
	}
	isArchive := func(suffix string) bool { return strings.HasSuffix(rest, suffix) }
	if !strings.Contains(rest, ":") && slices.ContainsFunc([]string{".tar", ".tar.gz", ".tgz"}, isArchive) {
		return locator{}, fault.New(fault.Usage, "%q could be a file or a repository", rest).
			WithHint("write oci:./%s for the file, or oci:%[1]s:latest for the repository", rest)
	}
	ref, err := ociclient.ParseReference(rest)
	return locator{ref: ref}, err
}

func parsePURL(text string) (locator, error) {
	ref, qualifiers, err := ociclient.ParsePURL(text)
	loc := locator{ref: ref, purlPlatform: qualifiers["platform"]}
	if arch := qualifiers["arch"]; arch != "" {
		loc.purlPlatform = cmp.Or(qualifiers["os"], "linux") + "/" + arch
	}
	return loc, err
}

// isPath is true of no image reference, since none starts with these.
func isPath(text string) bool {
	return strings.HasPrefix(text, ".") || strings.HasPrefix(text, "/") || strings.HasPrefix(text, "~/")
}

func parsePath(text string) (locator, error) {
	loc := locator{path: text}
	if path, hex, found := strings.Cut(text, "@sha256:"); found {
		loc.path, loc.ref.Digest = path, digest.NewDigestFromEncoded(digest.SHA256, hex)
		if err := ociclient.CheckDigest(loc.ref.Digest, fault.Usage); err != nil {
			return locator{}, err
		}
	}
	return loc, nil
}

// splitPath parts the file from the name of an image in it. Both may hold
// colons, so the longest path that exists is the file.
func (l locator) splitPath() (path, name string) {
	whole := l.path
	// A shell leaves a tilde alone in the middle of a word.
	if rest, found := strings.CutPrefix(whole, "~/"); found {
		home, _ := os.UserHomeDir()
		whole = cmp.Or(home, "~") + string(filepath.Separator) + rest
	}
	for end := len(whole); end > 0; end = strings.LastIndexByte(whole[:end], ':') {
		if _, err := os.Stat(whole[:end]); err == nil {
			return whole[:end], strings.TrimPrefix(whole[end:], ":")
		}
	}
	return whole, ""
}

func (l locator) isLocal() bool {
	return l.path != "" || l.ref.Digest != "" && l.ref.Name() == "docker.io/library/"+localName
}

// platform is the one that the request or the package URL asks for.
func (l locator) platform(requested string) (platform, error) {
	want, err := parsePlatform(cmp.Or(requested, l.purlPlatform))
	if err != nil || l.purlPlatform == "" {
		return want, err
	}
	if named, _ := parsePlatform(l.purlPlatform); !want.sameMachine(named) {
		return platform{}, fault.New(fault.Usage, "the package URL is for %q, but %s was asked for", l.purlPlatform, want).
			WithHint("drop one of the two")
	}
	return want, nil
}

func (l locator) String() string {
	switch {
	case l.path != "":
		return l.path
	case l.isLocal():
		return l.pinned(l.ref.Digest)
	}
	return l.ref.String()
}

// pinned names the manifest d in the repository that was asked for.
func (l locator) pinned(d digest.Digest) string {
	if l.isLocal() {
		return localName + "@" + d.String()
	}
	return l.ref.Name() + "@" + d.String()
}

func (l locator) purl(d digest.Digest) string {
	if l.isLocal() {
		return packageurl.NewPackageURL(packageurl.TypeOCI, "", localName, d.String(), nil, "").ToString()
	}
	return l.ref.PURL(d)
}
