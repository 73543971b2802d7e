package ledger

import (
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/canonical"
	"github.com/capbroker/capbroker/receipts"
)

// intent is the head's sealed entry for one row of the intents table.
type intent struct {
	slot   int // names both the row and the file that its owner keeps locked
	id     string
	digest string // of the row's receipt
}

// Begin records that a launch is about to happen, and returns once that is on
// disk. The receipt is concluded as it should read if this process dies before
// it calls Append with the same id. It does Recover's work too.
//
// The same transaction claims its idempotency key and spends its stored approval.
// If either is gone, nothing is recorded, and the error is ErrClaimed or a
// fault.ApprovalRequired.
func (l *Ledger) Begin(r *receipts.Receipt) error {
	payload, err := r.Encode() // made canonical only if it is ever needed
	if err != nil {
		return err
	}
	if r.State != receipts.Failed && r.State != receipts.Unknown {
		return fault.New(fault.Usage, "intent %s is %s, but a run that is cut short is failed or unknown", r.ID, r.State)
	}
	claimed := false
	err = l.write(&change{trim: true, size: len(payload), apply: func(tx querier, h *head) error {
		if _, err := l.closeAbandoned(tx, h); err != nil {
			return err
		}
		if h.findIntent(r.ID) >= 0 {
			return fault.New(fault.Usage, "receipt %s has already been begun", r.ID)
		}
		if err := l.checkUnused(tx, r.ID); err != nil {
			return err
		}
		if err := l.claimKey(tx, h, r); err != nil {
			return err
		}
		if err := l.useApproval(tx, h, r); err != nil {
			return err
		}
		slot, err := l.claimSlot(r.ID, h.intents)
		if err != nil {
			return err
		}
		claimed = true
		return h.addIntent(tx, slot, r.ID, payload)
	}})
	if err != nil && claimed {
		l.releaseSlot(r.ID)
	}
	return l.explain(err)
}

func (h *head) addIntent(tx querier, slot int, id string, payload []byte) error {
	h.intents = append(h.intents, intent{slot: slot, id: id, digest: hexDigest(payload)})
	if e, ok := tx.(*entering); ok {
		e.bodies = append(e.bodies, intentBody(slot, id, payload))
		return nil
	}
	_, err := tx.Exec(addIntentSQL, slot, string(payload))
	return err
}

// Recover appends the intents whose processes have died, oldest first, and
// returns them. It merges the journal first. It leaves a log that is read-only, or
// whose disk is full, as it is, so that it can still be read.
func (l *Ledger) Recover() ([]*receipts.Receipt, error) {
	if l.readOnly {
		return nil, nil
	}
	recovered, err := l.RecoverOrFail()
	if isOutOfSpace(err) {
		return nil, nil
	}
	return recovered, err
}

// RecoverOrFail is Recover for a caller that would otherwise wait for a receipt
// which cannot be written.
func (l *Ledger) RecoverOrFail() ([]*receipts.Receipt, error) {
	if err := l.merge(); err != nil {
		return nil, l.explain(err)
	}
	h, err := l.readHead(l.db)
	if err != nil {
		return nil, l.explain(err)
	}
	if dead, err := l.abandoned(h.intents); len(dead) == 0 {
		return nil, l.explain(err)
	}
	var recovered []*receipts.Receipt
	// An owner may have finished since the first look, and its slot been reused.
	err = l.write(&change{trim: true, apply: func(tx querier, h *head) (err error) {
		recovered, err = l.closeAbandoned(tx, h)
		return err
	}})
	if err != nil {
		return nil, l.explain(err)
	}
	return recovered, nil
}

func (l *Ledger) closeAbandoned(tx querier, h *head) (recovered []*receipts.Receipt, _ error) {
	dead, err := l.abandoned(h.intents)
	if err != nil {
		return nil, err
	}
	for _, open := range dead {
		payload, err := readIntent(tx, open)
		if err != nil {
			return nil, err
		}
		r := new(receipts.Receipt)
		if err := json.Unmarshal(payload, r); err != nil {
			return nil, err
		}
		if payload, err = canonical.Text(payload); err != nil {
			return nil, err
		}
		if err := l.appendReceipt(tx, h, open.id, payload); err != nil {
			return nil, err
		}
		recovered = append(recovered, r)
	}
	return recovered, nil
}

func (h *head) findIntent(id string) int {
	return slices.IndexFunc(h.intents, func(open intent) bool { return open.id == id })
}

// readIntent returns an intent's receipt only if it is what Begin wrote.
func readIntent(tx querier, open intent) ([]byte, error) {
	if _, ok := tx.(*entering); ok {
		return nil, errNeedsDatabase
	}
	var payload []byte
	if err := tx.QueryRow(readIntentSQL, open.slot).Scan(&payload); err != nil && !errors.Is(err, sql.ErrNoRows) {
		return nil, err
	}
	if hexDigest(payload) != open.digest {
		return nil, fault.New(fault.Integrity, "the intent of run %s has been altered or removed", open.id)
	}
	return payload, nil
}

func hexDigest(payload []byte) string {
	sum := sha256.Sum256(payload)
	return hex.EncodeToString(sum[:])
}
