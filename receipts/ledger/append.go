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
	err = l.write(!l.began(r.ID), func(tx querier, h *head) error {
		return l.appendReceipt(tx, h, r.ID, payload)
	})
	return l.explain(err)
}

func (l *Ledger) appendReceipt(tx querier, h *head, id string, payload []byte) error {
	if i := h.findIntent(id); i >= 0 {
		if _, err := tx.Exec(dropIntentSQL, h.intents[i].slot); err != nil {
			return err
		}
		h.intents = slices.Delete(h.intents, i, i+1)
	} else if err := checkUnused(tx, id); err != nil {
		return err
	}
	return l.appendRecord(tx, h, receipts.KindReceipt, id, payload)
}

func (l *Ledger) appendRecord(tx querier, h *head, kind, id string, payload []byte) error {
	pair, err := h.key.pair()
	if err != nil {
		return err
	}
	record := receipts.Record{ID: id, Index: h.tree.Size, Kind: kind, Payload: payload, Prev: h.tree.Last}
	stored, err := record.Sign(pair.signer)
	if err != nil {
		return err
	}
	_, err = tx.Exec(addRecordSQL, record.Index, id, h.tree.Append(stored), string(stored))
	return err
}

func checkUnused(tx querier, id string) error {
	var used bool
	if err := tx.QueryRow(hasIDSQL, id).Scan(&used); err != nil || !used {
		return err
	}
	return fault.New(fault.Usage, "receipt %s is already in the log", id)
}
