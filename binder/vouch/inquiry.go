package vouch

import (
	"context"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/provenance"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/workload"
)

const (
	maxLookUps = 16
	// requiredPatience is how long a run waits for a server when policy needs its answer.
	requiredPatience = time.Minute
	// retryAfter is how long runs that require nothing leave a failed server alone.
	retryAfter = time.Hour
)

// inquiry is one Verify that no summary could answer.
type inquiry struct {
	*Verifier
	content    binder.Content
	trust      trustFiles
	resolvedAt time.Time

	required, refresh, offline, pinned bool
}

// failure is a server's, kept so that it is not waited for on every call.
type failure struct {
	Reason  string
	RetryAt time.Time
}

// record is what is known of one subject. Its attestations are a memo of their own.
type record struct {
	// ResolvedAt is that of the binding for which the source last answered.
	ResolvedAt time.Time
	Failure    failure `json:",omitzero"`
	// Trust is the fingerprint under which the verdict is final.
	Trust   string
	Verdict verdict
}

// finding is a record on its way to a verdict.
type finding struct {
	subject
	record
	// answered says that attestations holds what the source last gave.
	answered     bool
	attestations []workload.Attestation
	evidence     provenance.Evidence
	// retryAt is set if the verdict is provisional.
	retryAt time.Time
}

func (q *inquiry) run(ctx context.Context, subjects []subject) (summary, error) {
	trust, err := q.trust.parse()
	if err != nil {
		return summary{}, err
	}
	before := q.trust.fingerprint()
	var rootFailure failure
	fetchRoot := sync.OnceFunc(func() {
		if q.options.TrustedRoot == "" {
			trust.Root, rootFailure = q.tufRoot(ctx)
			trust.NoRoot = rootFailure.Reason
		}
	})

	findings := make([]*finding, len(subjects))
	lookUps, cancel := q.withPatience(ctx)
	defer cancel()
	var rootFetch sync.WaitGroup
	inParallel(len(subjects), func(i int) {
		f := &finding{subject: subjects[i]}
		recall(q.content, f.key("record"), &f.record)
		if q.refresh || f.Verdict.Status != observe.Verified || f.Trust != before {
			q.gather(lookUps, f)
		}
		if findings[i] = f; f.evidence.NeedsRoot() && f.Trust != before {
			rootFetch.Go(fetchRoot)
		}
	})
	rootFetch.Wait()

	// A newly fetched root calls every earlier verdict into question.
	result := summary{Trust: q.trust.fingerprint(), ResolvedAt: q.resolvedAt}
	inParallel(len(findings), func(i int) {
		f := findings[i]
		if f.Trust != result.Trust {
			if !f.answered && f.retryAt.IsZero() {
				q.gather(lookUps, f)
			}
			f.judge(trust, result.Trust, rootFailure)
		}
		if ctx.Err() == nil && f.attester != nil {
			remember(q.content, f.key("record"), f.record)
		}
	})
	for _, f := range findings {
		result.Provenance = append(result.Provenance, f.Verdict)
		if !f.retryAt.IsZero() && (result.RetryAt.IsZero() || f.retryAt.Before(result.RetryAt)) {
			result.RetryAt = f.retryAt
		}
	}
	return result, nil
}

func inParallel(count int, work func(i int)) {
	var group errgroup.Group
	group.SetLimit(maxLookUps)
	for i := range count {
		group.Go(func() error { work(i); return nil })
	}
	_ = group.Wait()
}

func (q *inquiry) withPatience(ctx context.Context) (context.Context, context.CancelFunc) {
	if q.required {
		return context.WithTimeout(ctx, requiredPatience)
	}
	return context.WithTimeout(ctx, q.patience)
}

// spares reports whether the server that failed is to be left alone.
func (q *inquiry) spares(earlier failure) bool {
	return !q.required && !q.refresh && q.now().Before(earlier.RetryAt)
}

func (q *inquiry) failed(ctx context.Context, err error) failure {
	switch {
	case fault.Is(err, fault.Offline): // no server was asked, so the next run may ask
		return failure{err.Error(), q.now()}
	case ctx.Err() != nil:
		return failure{"the server did not answer in time", q.now().Add(retryAfter)}
	}
	return failure{fmt.Sprintf("%.400s", err), q.now().Add(retryAfter)}
}

// gather gets a subject's attestations, from its source unless a memo will do.
func (q *inquiry) gather(ctx context.Context, f *finding) {
	if f.attester == nil {
		f.answered = true
		return
	}
	f.answered = !f.ResolvedAt.IsZero() && recall(q.content, f.key("attestations"), &f.attestations)
	switch known := f.answered && !q.refresh && f.Failure.Reason == ""; {
	case known && !f.ResolvedAt.Before(q.resolvedAt):
	case known && q.pinned && !q.required: // stored content must not wait for a server
		f.retryAt = q.now().Add(retryAfter)
	case q.spares(f.Failure):
		f.retryAt = f.Failure.RetryAt
	default:
		q.lookUp(ctx, f)
	}
	f.evidence = provenance.Read(f.attestations)
}

func (q *inquiry) lookUp(ctx context.Context, f *finding) {
	fetched, err := f.attester.Attestations(ctx, f.req, f.Subject)
	for i, a := range fetched {
		fetched[i].SubjectSHA512 = q.sha512Of(a)
		isSubject := func(m workload.Material) bool { return m.Digest == a.Subject }
		if !isSubject(f.Material) && !slices.ContainsFunc(f.Sources, isSubject) {
			err = fault.New(fault.InvalidBinding, "the binder fetched an attestation of %.80q, which is not this material", a.Subject)
		}
	}
	switch {
	case err == nil:
		f.record = record{ResolvedAt: q.resolvedAt}
		f.attestations, f.answered = fetched, true
		remember(q.content, f.key("attestations"), fetched)
	case f.answered && fault.Is(err, fault.Offline):
		f.retryAt = q.now()
	default:
		f.Failure, f.Trust = q.failed(ctx, err), ""
		f.retryAt = f.Failure.RetryAt
	}
}

// sha512Of is for npm, whose statements name a tarball by that hash alone.
func (q *inquiry) sha512Of(a workload.Attestation) string {
	if a.Format != workload.SigstoreBundle {
		return ""
	}
	file, err := q.content.Open(a.Subject)
	if err != nil {
		return ""
	}
	defer file.Close()
	hash := sha512.New()
	if _, err := io.Copy(hash, file); err != nil {
		return ""
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// judge lets signatures that were fetched earlier outlive a failed look-up, so
// that an outage neither loses a good one nor hides a bad one.
func (f *finding) judge(trust provenance.Trust, fingerprint string, rootFailure failure) {
	found := f.evidence.Judge(trust)
	f.Trust, f.Verdict = fingerprint, verdict{found.Status, found.Signers, found.Detail}
	switch {
	case found.Status == observe.Absent && f.Failure.Reason != "":
		f.Verdict = verdict{Status: observe.Unavailable, Detail: "the look-up failed: " + f.Failure.Reason}
	case f.evidence.NeedsRoot() && trust.Root == nil:
		f.Trust, f.retryAt = "", rootFailure.RetryAt
	}
}
