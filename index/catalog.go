package index

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	"golang.org/x/mod/semver"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/abilitydir"
	"github.com/capbroker/capbroker/internal/rank"
)

// Kind is whose a source is.
type Kind string

// The kinds of source, in the order in which they are asked.
const (
	Project    Kind = "project"
	User       Kind = "user"
	Configured Kind = "index"
	BuiltIn    Kind = "built-in"
)

// Origin identifies a source.
type Origin struct {
	Kind Kind `json:"kind"`
	// Location is a folder, a file, or a URL without credentials.
	Location string `json:"location,omitempty"`
	// Digest is of an index's file, and Signer of the key that signed it.
	Digest digest.Digest `json:"digest,omitempty"`
	Signer digest.Digest `json:"signer,omitempty"`
}

// Entry is a contract, and where it was found.
type Entry struct {
	*Contract
	Source Origin
	// Dir is where its relative paths start. It is empty unless the source is on this machine.
	Dir string
}

// Target is the contract's locator, with any relative path made absolute.
func (e Entry) Target() string {
	if e.Dir == "" {
		return e.Locator
	}
	return abilitydir.Anchor(e.Locator, e.Dir)
}

// Source is one place that holds contracts.
type Source interface {
	Origin() Origin
	// Stamp is cheap, and changes whenever a contract does. Only the digest of a
	// folder's files may change without it.
	Stamp() string
	// IDs lists each id once, in order.
	IDs() ([]string, error)
	// Lookup gives every version of an id, and reads no other contract of an index.
	Lookup(id string) ([]Entry, error)
	// All gives every contract, in the order of their ids. An error ends it.
	All() iter.Seq2[Entry, error]
	// Problems are what it passed over, such as a malformed folder.
	Problems() []error
}

// Catalog gives the sources in order, opening each only when it is reached. An
// error ends it: what a source would have shadowed must not stand in for it.
type Catalog iter.Seq2[Source, error]

// Newest orders the versions of one id: releases before pre-releases, then the highest first.
func Newest(a, b Entry) int {
	isPrerelease := func(e Entry) int { return min(1, len(semver.Prerelease("v"+e.Version))) }
	return cmp.Or(isPrerelease(a)-isPrerelease(b), semver.Compare("v"+b.Version, "v"+a.Version))
}

// Resolve finds "ID" or "ID@VERSION" in the first source that has it. Without a
// version, it takes that source's newest. Anything but an exact match is a
// fault.NoSuchSymbol.
func (c Catalog) Resolve(ref string) (Entry, error) {
	id, version, exact := strings.Cut(strings.TrimSpace(ref), "@")
	var others []string
	var asked []Source
	for source, err := range c {
		var entries []Entry
		if err == nil {
			entries, err = source.Lookup(id)
		}
		if err != nil {
			return Entry{}, err
		}
		slices.SortStableFunc(entries, Newest)
		for _, entry := range entries {
			if !exact || entry.Version == version {
				return entry, nil
			}
			others = append(others, entry.Ref())
		}
		asked = append(asked, source)
	}
	return Entry{}, unknown(ref, others, asked)
}

func unknown(ref string, near []string, asked []Source) error {
	id, _, _ := strings.Cut(ref, "@")
	ids, hint := map[string]bool{}, "`cap find` searches by what an ability does; a locator starts with a scheme, as oci:HOST/REPO does"
	var problems []error
	for _, source := range asked {
		known, _ := source.IDs() // they are only for the hint
		for _, id := range known {
			ids[id] = true
		}
		problems = append(problems, source.Problems()...)
	}
	if len(near) == 0 && len(id) <= mostIDBytes {
		near = rank.Nearest(id, slices.Sorted(maps.Keys(ids)))
	}
	if len(near) > 0 {
		hint = "did you mean " + strings.Join(near[:min(5, len(near))], " or ") + "?"
	}
	if len(problems) > 0 {
		hint += " (passed over: " + problems[0].Error() + ")"
	}
	return fault.New(fault.NoSuchSymbol, "there is no ability %.200q", ref).WithHint("%s", hint)
}
