package provenance

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/workload"
)

// maxClaims bounds the signatures that are checked for one material.
const maxClaims = 256

// undecidedError says that a signature can be shown neither good nor bad.
type undecidedError struct{ error }

func undecided(format string, args ...any) error { return undecidedError{fmt.Errorf(format, args...)} }

// Evidence is the signatures of one material, decoded and matched to their subjects.
type Evidence struct {
	claims   []claim
	problems []error
}

// Read decodes attestations. What is wrong with them is part of the evidence.
func Read(attestations []workload.Attestation) Evidence {
	var e Evidence
	for _, attestation := range attestations {
		e.add(attestation)
	}
	if len(e.claims) > maxClaims {
		return Evidence{problems: []error{undecided("it has more than the limit of %d signatures", maxClaims)}}
	}
	return e
}

func (e *Evidence) add(a workload.Attestation) {
	keep := func(c claim, err error) {
		if err == nil {
			err = c.checkSubject()
		}
		if err != nil {
			e.problems = append(e.problems, err)
			return
		}
		e.claims = append(e.claims, c)
	}
	switch a.Format {
	case workload.SigstoreBundle:
		keep(readBundle(a))
	case workload.CosignSignature, workload.CosignAttestation:
		keep(readCosign(a))
	case workload.PEP740:
		listed, err := listPEP740(a.Data)
		if err != nil {
			keep(claim{}, err)
		}
		for _, one := range listed {
			keep(readPEP740(one, a))
		}
	default:
		keep(claim{}, undecided("a signature has the unknown format %.40q", a.Format))
	}
}

// NeedsRoot reports whether Judge would use a trust root.
func (e Evidence) NeedsRoot() bool {
	return slices.ContainsFunc(e.claims, func(c claim) bool { return c.certificate != nil })
}

// Judge gives a status, signers and detail. One bad signature outweighs any good
// ones. One that trust cannot decide counts for nothing, since anyone may sign.
func (e Evidence) Judge(trust Trust) observe.Provenance {
	var signers []observe.Signer
	problems := slices.Clone(e.problems)
	for _, c := range e.claims {
		if signer, err := c.verify(trust); err != nil {
			problems = append(problems, err)
		} else {
			signers = append(signers, signer)
		}
	}
	for _, problem := range problems {
		if !errors.As(problem, new(undecidedError)) {
			return observe.Provenance{Status: observe.Invalid, Detail: fmt.Sprintf("%.500s", problem)}
		}
	}
	switch {
	case len(signers) > 0:
		slices.SortFunc(signers, func(a, b observe.Signer) int {
			return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Issuer, b.Issuer), cmp.Compare(a.Identity, b.Identity))
		})
		return observe.Provenance{Status: observe.Verified, Signers: slices.Compact(signers)}
	case len(problems) > 0:
		return observe.Provenance{Status: observe.Unavailable, Detail: fmt.Sprintf("%.500s", problems[0])}
	}
	return observe.Provenance{Status: observe.Absent}
}
