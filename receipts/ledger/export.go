package ledger

import (
	"bufio"
	"cmp"
	"context"
	"io"

	"github.com/capbroker/capbroker/receipts"
)

// soundHead is the head, unless the log has visibly lost records. Nothing that
// leaves the broker is made from any other.
func (l *Ledger) soundHead() (*head, receipts.Head, error) {
	h, count, err := l.startSnapshot(l.db)
	if err == nil {
		err = cmp.Or(h.checkEnd(), l.checkCount(count, h))
	}
	if err != nil {
		return nil, receipts.Head{}, l.explain(err)
	}
	public, err := h.public()
	return h, public, l.explain(err)
}

// Checkpoint returns the newest checkpoint.
func (l *Ledger) Checkpoint() (receipts.Checkpoint, error) {
	h, _, err := l.soundHead()
	if err != nil {
		return receipts.Checkpoint{}, err
	}
	return receipts.ParseCheckpoint(h.checkpoint)
}

// PublicKey is one of a log's keys.
type PublicKey struct {
	// Key is in signed-note form.
	Key string `json:"key"`
	PEM string `json:"pem"`
	// Retirement is absent from the key in force.
	Retirement *receipts.KeyRotation `json:"retirement,omitempty"`
}

// PublicKeys returns the key in force, and then those retired, newest first.
func (l *Ledger) PublicKeys() ([]PublicKey, error) {
	h, err := l.readHead(l.db)
	if err != nil {
		return nil, l.explain(err)
	}
	public, err := h.public()
	if err != nil {
		return nil, l.explain(err)
	}
	keys := make([]PublicKey, len(public.Keys))
	for i, text := range public.Keys {
		parsed, err := receipts.ParseKey(text)
		if err != nil {
			return nil, err
		}
		key := PublicKey{Key: text, PEM: parsed.PEM()}
		if i < len(keys)-1 {
			key.Retirement = new(receipts.KeyRotation)
			if _, err := l.readRotation(i+1, key.Retirement); err != nil {
				return nil, l.explain(err)
			}
		}
		keys[len(keys)-1-i] = key
	}
	return keys, nil
}

// Prove returns the proof that the receipt whose id starts with idPrefix is under
// the newest checkpoint.
func (l *Ledger) Prove(idPrefix string) (receipts.Proof, error) {
	_, proof, err := l.prove(idPrefix)
	return proof, l.explain(err)
}

// Attest returns what Prove does as a signed in-toto attestation.
func (l *Ledger) Attest(idPrefix string) ([]byte, error) {
	h, proof, err := l.prove(idPrefix)
	if err != nil {
		return nil, l.explain(err)
	}
	pair, err := h.key.pair()
	if err != nil {
		return nil, err
	}
	return proof.Attest(pair.signer)
}

func (l *Ledger) prove(idPrefix string) (*head, receipts.Proof, error) {
	entry, err := l.Get(idPrefix)
	if err != nil {
		return nil, receipts.Proof{}, err
	}
	h, public, err := l.soundHead()
	if err != nil {
		return nil, receipts.Proof{}, err
	}
	page, err := l.readStored(entry.Index, entry.Index+1)
	if err != nil {
		return nil, receipts.Proof{}, err
	}
	proof := receipts.Proof{Record: page[0], Index: entry.Index, Head: public}
	if proof.Hashes, err = l.proveInclusion(h, entry.Index, proof.Record); err != nil {
		return nil, receipts.Proof{}, err
	}
	for n := range len(public.Keys) - 1 {
		stored, err := l.readRotation(n+1, new(receipts.KeyRotation))
		if err != nil {
			return nil, receipts.Proof{}, err
		}
		proof.Rotations = append(proof.Rotations, stored)
	}
	return h, proof, nil
}

// Export writes the whole log as a bundle, and verifies what it writes. After an
// error, what was written does not verify.
func (l *Ledger) Export(ctx context.Context, to io.Writer) (receipts.Report, error) {
	h, public, err := l.soundHead()
	if err != nil {
		return receipts.Report{}, err
	}
	verifier, err := newVerifier(public, receipts.Trust{})
	if err != nil {
		return receipts.Report{}, l.explain(err)
	}
	header, err := public.BundleHeader()
	if err != nil {
		return receipts.Report{}, err
	}
	// A bufio.Writer keeps its first error for Flush.
	out := bufio.NewWriterSize(to, 256<<10)
	_, _ = out.Write(header)
	for next := int64(0); next < h.tree.Size; {
		page, err := l.readStored(next, h.tree.Size)
		if err != nil {
			return receipts.Report{}, l.explain(err)
		}
		for _, stored := range page {
			if _, _, err := verifier.Add(stored); err != nil {
				return receipts.Report{}, l.explain(err)
			}
			_, _ = out.Write(stored)
			_ = out.WriteByte('\n')
		}
		if err := cmp.Or(out.Flush(), ctx.Err()); err != nil {
			return receipts.Report{}, err
		}
		next += int64(len(page))
	}
	report, err := verifier.Finish()
	if err != nil {
		return receipts.Report{}, l.explain(err)
	}
	return report, out.Flush()
}

// readStored returns a page of at least one record, not yet authenticated, that
// starts at first and stops short of end.
func (l *Ledger) readStored(first, end int64) (page [][]byte, err error) {
	held := 0
	for r, err := range scanRows(l.db.Query(betweenSQL, first, end)) {
		if err != nil {
			return nil, err
		}
		page = append(page, r.record)
		if held += len(r.record); held >= pageBytes {
			break
		}
	}
	if len(page) == 0 {
		return nil, receipts.BadRecord(first, "it is missing")
	}
	return page, nil
}
