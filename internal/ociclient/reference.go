package ociclient

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/opencontainers/go-digest"
	"github.com/package-url/packageurl-go"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/fetch"
)

// hub is the registry of a name that gives none.
const hub = "docker.io"

// Reference names content in a registry. It has a tag, a digest or both; with
// both, the digest decides.
type Reference struct {
	Registry   string
	Repository string
	Tag        string
	Digest     digest.Digest
}

// ParseReference reads [HOST[:PORT]/]REPOSITORY[:TAG][@DIGEST] as Docker does.
func ParseReference(text string) (Reference, error) {
	const form = "write [HOST[:PORT]/]REPOSITORY[:TAG][@sha256:HEX], with the repository in lower case"
	// These two forms are not quoted back, as they may hold a password.
	if strings.Contains(text, "://") {
		return Reference{}, fault.New(fault.Usage, "an image reference is not a URL").WithHint(form)
	}
	named, pinned, hasDigest := strings.Cut(text, "@")
	if strings.ContainsAny(pinned, "/@") {
		return Reference{}, fault.New(fault.Usage, "only a digest may follow the @ of an image reference").
			WithHint("give credentials with `docker login` or `podman login`")
	}
	tag, err := name.NewTag(named, name.WithDefaultTag(""))
	if err != nil || !wellFormed(tag) {
		return Reference{}, fault.New(fault.Usage, "%q is not an image reference", text).WithHint(form)
	}
	ref := Reference{Registry: strings.ToLower(tag.RegistryStr()), Repository: tag.RepositoryStr(), Tag: tag.TagStr()}
	if slices.Contains([]string{hub, name.DefaultRegistry, "registry-1." + hub, "hub.docker.com"}, fetch.CanonicalHost(ref.Registry)) {
		ref.Registry = hub
		if !strings.Contains(ref.Repository, "/") {
			ref.Repository = "library/" + ref.Repository
		}
	}
	if !hasDigest {
		ref.Tag = cmp.Or(ref.Tag, name.DefaultTag)
		return ref, nil
	}
	ref.Digest = digest.Digest(pinned)
	return ref, CheckDigest(ref.Digest, fault.Usage)
}

// wellFormed catches what the library lets by, such as "..", which a server
// would resolve to another repository.
func wellFormed(tag name.Tag) bool {
	for component := range strings.SplitSeq(tag.RepositoryStr(), "/") {
		if component == "" || strings.Trim(component, "._-") != component {
			return false
		}
	}
	return strings.IndexAny(tag.TagStr(), ".-") != 0 && strings.IndexAny(tag.RegistryStr(), ".:") != 0
}

// ValidDigest reports whether d is well formed and of the one algorithm by
// which content is stored.
func ValidDigest(d digest.Digest) bool {
	return d.Validate() == nil && d.Algorithm() == digest.SHA256
}

// CheckDigest fails with code unless d is a ValidDigest.
func CheckDigest(d digest.Digest, code fault.Code) error {
	if ValidDigest(d) {
		return nil
	}
	return fault.New(code, "%.140q is not a SHA-256 digest", d).
		WithHint("a digest is sha256: and all 64 hexadecimal digits, in lower case")
}

// ParsePURL reads a package URL of type oci or docker. It also returns the
// qualifiers, of which a reference uses repository_url, tag and digest.
func ParsePURL(text string) (Reference, map[string]string, error) {
	purl, err := packageurl.FromString(text)
	if err != nil {
		return Reference{}, nil, fault.New(fault.Usage, "bad package URL: %w", err).
			WithHint("write pkg:docker/NAME@TAG or pkg:oci/NAME@sha256:HEX?repository_url=HOST/REPOSITORY")
	}
	qualifiers := purl.Qualifiers.Map()
	location := qualifiers["repository_url"]
	if _, bare, found := strings.Cut(location, "://"); found {
		location = bare
	}
	location = strings.TrimSuffix(location, "/")
	named := strings.Join(slices.DeleteFunc([]string{location, purl.Namespace, purl.Name}, isEmpty), "/")
	// For the oci type the location should end in the name, but many tools omit it.
	if purl.Type == packageurl.TypeOCI && strings.HasSuffix(location, "/"+purl.Name) {
		named = location
	}
	tag, pinned := cmp.Or(purl.Version, qualifiers["tag"]), qualifiers["digest"]
	if strings.Contains(purl.Version, ":") {
		tag, pinned = qualifiers["tag"], purl.Version
	}
	if tag != "" {
		named += ":" + tag
	}
	if pinned != "" {
		named += "@" + pinned
	}
	ref, err := ParseReference(named)
	return ref, qualifiers, err
}

func isEmpty(s string) bool { return s == "" }

// Name is the registry and repository in full, as "docker.io/library/busybox".
func (r Reference) Name() string { return r.Registry + "/" + r.Repository }

// Identifier is what to ask the registry for: the digest, or else the tag.
func (r Reference) Identifier() string { return cmp.Or(r.Digest.String(), r.Tag) }

// String is the reference in full.
func (r Reference) String() string {
	text := r.Name()
	if r.Tag != "" {
		text += ":" + r.Tag
	}
	if r.Digest != "" {
		text += "@" + r.Digest.String()
	}
	return text
}

// PURL is the package URL of the manifest d in r's repository.
func (r Reference) PURL(d digest.Digest) string {
	location := packageurl.Qualifiers{{Key: "repository_url", Value: r.Name()}}
	return packageurl.NewPackageURL(packageurl.TypeOCI, "", path.Base(r.Repository), d.String(), location, "").ToString()
}
