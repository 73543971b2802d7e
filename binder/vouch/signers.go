package vouch

import (
	"fmt"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/observe"
)

// maxAccepted bounds the releases of one package that are remembered.
const maxAccepted = 32

// history is what has been accepted of a package since it was first seen signed.
type history struct {
	// Signers are those of the last signed release to be accepted. An unsigned
	// release leaves them, so that approving one does not excuse the next.
	Signers []string `json:"signers"`
	// Accepted lets projects that pin different releases take turns in peace.
	Accepted []string `json:"accepted"`
}

// SignerChanges gives a sentence for each package that lacks a signer which it
// had when it was last accepted. A failed look-up of a new release counts, or a
// source could hide a change by failing.
func (v *Verifier) SignerChanges(provenance []observe.Provenance) ([]string, error) {
	book, err := v.book.Get(v.bookPath(), v.readBook)
	if err != nil {
		return nil, err
	}
	var changes []string
	err = book.eachUnsettled(provenance, func(name string, known history, p observe.Provenance) {
		signers := signerNames(p)
		if slices.ContainsFunc(known.Signers, func(signer string) bool { return !slices.Contains(signers, signer) }) {
			changes = append(changes, fmt.Sprintf("%s was signed by %s, and %s", name, strings.Join(known.Signers, " and "), describe(p)))
		}
	})
	return changes, err
}

// Accept records the signers of a run that is admitted. It writes only what is
// new, and that is durable when it returns.
func (v *Verifier) Accept(provenance []observe.Provenance) error {
	book, err := v.book.Get(v.bookPath(), v.readBook)
	if err != nil || !slices.ContainsFunc(provenance, func(p observe.Provenance) bool { return !book.settles(packageName(p.PURL), p) }) {
		return err
	}
	return v.updateBook(func(book signerBook) error {
		return book.eachUnsettled(provenance, func(name string, known history, p observe.Provenance) {
			if p.Status == observe.Verified {
				known.Signers = signerNames(p)
			}
			known.Accepted = append(known.Accepted[max(0, len(known.Accepted)+1-maxAccepted):], release(p))
			book.set(name, known)
		})
	})
}

func (b signerBook) eachUnsettled(provenance []observe.Provenance, visit func(name string, known history, p observe.Provenance)) error {
	for _, p := range provenance {
		if name := packageName(p.PURL); !b.settles(name, p) {
			known, err := b.history(name)
			if err != nil {
				return err
			}
			visit(name, known, p)
		}
	}
	return nil
}

// settles reports whether p is neither a change nor worth recording.
func (b signerBook) settles(name string, p observe.Provenance) bool {
	line, known := b.lines[name]
	switch {
	case p.Status == observe.Invalid: // it is refused, and no approval changes that
		return true
	case !known:
		return p.Status != observe.Verified
	case p.Status == observe.Unavailable: // whoever signed these bytes, they were accepted
		return strings.Contains(line, `"`+p.Digest.String()+" ")
	}
	return strings.Contains(line, `"`+release(p)+`"`)
}

// release names content together with who signed it.
func release(p observe.Provenance) string {
	if p.Status != observe.Verified {
		return p.Digest.String() + " " + string(p.Status)
	}
	return p.Digest.String() + " " + digest.FromString(strings.Join(signerNames(p), "\n")).Encoded()[:32]
}

func describe(p observe.Provenance) string {
	switch p.Status {
	case observe.Verified:
		return "is now signed by " + strings.Join(signerNames(p), " and ")
	case observe.Absent:
		return "is now unsigned"
	}
	return "its signer cannot be checked now: " + p.Detail
}

func signerNames(p observe.Provenance) []string {
	names := make([]string, len(p.Signers))
	for i, signer := range p.Signers {
		if names[i] = withoutRef(signer.Identity) + " (" + signer.Issuer + ")"; signer.Key != "" {
			names[i] = "the key " + signer.Key.String()
		}
		if signer.Repository != "" && !strings.HasPrefix(signer.Identity, signer.Repository+"/") {
			names[i] += " for " + signer.Repository
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// withoutRef drops the Git ref of a workflow, which is new with each release.
func withoutRef(identity string) string {
	workflow, _, _ := strings.Cut(identity, "@")
	if strings.HasPrefix(workflow, "https://") && (strings.HasSuffix(workflow, ".yml") || strings.HasSuffix(workflow, ".yaml")) {
		return workflow
	}
	return identity
}
