package ledger

import (
	"slices"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

// Append signs r and adds it to the log, in place of its intent if it has one.
// It returns once that is on disk. An id can be appended only once.
//
// If it fails, the intent is left to Recover: a server must not have to exit
// before a run that met a full disk gets its receipt.
func (l *Ledger) Append(r *receipts.Receipt) error {
	defer l.releaseSlot(r.ID)
	payload, err := r.Canonical()
	if err != nil {
		return err
	}
	// The caller of a run is waiting for this, and Begin has seen to the WAL.
	c := &change{trim: !l.began(r.ID), apply: func(tx querier, h *head) error { return l.appendReceipt(tx, h, r.ID, payload) }}
	if !c.trim {
		c.size = len(payload)
	}
	return l.explain(l.write(c))
}

func (l *Ledger) appendReceipt(tx querier, h *head, id string, payload []byte) error {
	if h.findIntent(id) < 0 {
		if err := l.checkUnused(tx, id); err != nil {
			return err
		}
	}
	return l.appendRecord(tx, h, receipts.KindReceipt, id, payload)
}

func (l *Ledger) appendRecord(tx querier, h *head, kind, id string, payload []byte) error {
	pair, err := h.key.pair()
	if err != nil {
		return err
	}
	stored, err := receipts.Record{ID: id, Index: h.tree.Size, Kind: kind, Payload: payload, Prev: h.tree.Last}.Sign(pair.signer)
	if err != nil {
		return err
	}
	return h.addRecord(tx, id, stored)
}

// addRecord puts a signed record at the end of the log, in place of its intent if it has one.
func (h *head) addRecord(tx querier, id string, stored []byte) error {
	position, slot := h.tree.Size, -1
	hashes := h.tree.Append(stored)
	if i := h.findIntent(id); i >= 0 {
		slot = h.intents[i].slot
		h.intents = slices.Delete(h.intents, i, i+1)
	}
	if e, ok := tx.(*entering); ok {
		e.bodies = append(e.bodies, stored)
		return nil
	}
	if slot >= 0 {
		if _, err := tx.Exec(dropIntentSQL, slot); err != nil {
			return err
		}
	}
	_, err := tx.Exec(addRecordSQL, position, id, hashes, string(stored))
	return err
}

func (l *Ledger) checkUnused(tx querier, id string) error {
	if l.issued.take(id) {
		return nil
	}
	if _, ok := tx.(*entering); ok {
		return errNeedsDatabase
	}
	var used bool
	if err := tx.QueryRow(hasIDSQL, id).Scan(&used); err != nil || !used {
		return err
	}
	return fault.New(fault.Usage, "receipt %s is already in the log", id)
}
