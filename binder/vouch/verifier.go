package vouch

import (
	"context"
	"encoding/json"
	"time"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/internal/filestamp"
	"github.com/capbroker/capbroker/observe"
)

// Options configure a Verifier.
type Options struct {
	// Home is an existing folder for accepted signers and the fetched trust root.
	Home string
	// TrustedRoot is a Sigstore trusted_root.json. Without it, TUF gives the root.
	TrustedRoot string
	// TUFURL and TUFRoot are a TUF repository and the file of its initial
	// root.json. Each defaults to that of Sigstore's public instance.
	TUFURL, TUFRoot string
	// Keys are files of PEM public keys.
	Keys []string
	// Binders fetch the attestations of runtime images, by package URL type.
	Binders []binder.MetabolicBinder
}

// Verifier is safe for concurrent use, and many processes may share its home.
type Verifier struct {
	options Options
	now     func() time.Time
	// patience is how long a run that requires nothing waits for one server.
	patience time.Duration

	files filestamp.Cache[[]byte]
	book  filestamp.Cache[signerBook]
}

// New touches nothing.
func New(options Options) *Verifier {
	return &Verifier{options: options, now: time.Now, patience: 1500 * time.Millisecond}
}

// summary answers for a whole binding in one read.
type summary struct {
	Trust      string
	ResolvedAt time.Time
	// RetryAt is set if a server failed or was not asked.
	RetryAt    time.Time `json:",omitzero"`
	Provenance []verdict
}

// verdict leaves out the material, to keep the summary quick to decode.
type verdict struct {
	Status  observe.ProvenanceStatus
	Signers []observe.Signer `json:",omitempty"`
	Detail  string           `json:",omitempty"`
}

// Verify gives an entry for the artifact, each dependency and a pulled runtime,
// in the binding's order. b is the binder that made binding for req. required
// says that policy looks at the result, so servers are waited for and asked
// again after a failure. An error means bad configuration, never a bad signature.
func (v *Verifier) Verify(ctx context.Context, b binder.MetabolicBinder, req binder.Request, binding *binder.Binding,
	host binder.Host, required bool,
) ([]observe.Provenance, error) {
	trust, err := v.readTrust()
	if err != nil {
		return nil, err
	}
	req.Locator = binder.Normalize(req.Locator)
	subjects, err := v.subjects(b, req, binding)
	if err != nil {
		return nil, err
	}
	key := summaryKey(subjects)
	var known summary
	current := !req.Refresh && recall(host, key, &known) && len(known.Provenance) == len(subjects) &&
		known.Trust == trust.fingerprint() && !known.ResolvedAt.Before(binding.CreatedAt)
	if !current || !known.RetryAt.IsZero() && !req.Offline && (required || !v.now().Before(known.RetryAt)) {
		inquiry := &inquiry{
			Verifier: v, content: host, trust: trust, resolvedAt: binding.CreatedAt,
			required: required, refresh: req.Refresh, offline: req.Offline, pinned: isPinned(b, req),
		}
		if known, err = inquiry.run(ctx, subjects); err != nil {
			return nil, err
		}
		if ctx.Err() == nil {
			remember(host, key, known)
		}
	}
	entries := make([]observe.Provenance, len(subjects))
	for i, found := range known.Provenance {
		entries[i] = observe.Provenance{
			PURL: subjects[i].PURL, Digest: subjects[i].Digest, Status: found.Status, Signers: found.Signers, Detail: found.Detail,
		}
	}
	return entries, nil
}

// isPinned reports whether binding may have needed no server.
func isPinned(b binder.MetabolicBinder, req binder.Request) bool {
	if stamper, ok := b.(binder.Stamper); ok && len(req.Pins) == 0 {
		stamp, err := stamper.Stamp(req)
		return err == nil && stamp.Immutable
	}
	return len(req.Pins) > 0
}

func recall(content binder.Content, key string, into any) bool {
	text, found := content.Recall(key)
	return found && json.Unmarshal(text, into) == nil
}

// remember drops errors, since a lost memo costs only the work of making it.
func remember(content binder.Content, key string, value any) {
	if text, err := json.Marshal(value); err == nil {
		_ = content.Remember(key, text)
	}
}
