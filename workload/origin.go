package workload

// OriginKind is the sort of place that content comes from.
type OriginKind string

// The kinds of origin.
const (
	FromIndex    OriginKind = "index"    // a package index that the operator configured
	FromRegistry OriginKind = "registry" // an OCI registry that the locator names
	FromURL      OriginKind = "url"
	FromFile     OriginKind = "file" // a file or folder of this machine
	// FromBinder is wherever a registered binder looks with its files or credentials.
	FromBinder  OriginKind = "binder"
	FromUnknown OriginKind = "unknown"
)

// Origin is where a locator points, in one spelling for policy to match.
type Origin struct {
	Kind OriginKind `json:"kind"`
	// Name is a normalized project name, HOST/REPOSITORY, a URL without
	// credentials, query or dot segments, or an absolute path free of symlinks.
	Name string `json:"name"`
	// Host is the HOST[:PORT] of a registry or URL.
	Host string `json:"host,omitempty"`
}
