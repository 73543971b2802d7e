package ledger

import (
	"database/sql"
	"errors"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

// isGenuine reports whether a stored record is one that the log wrote. A retired
// key may have been stolen, so its signature counts for nothing here: such a
// record must be in the tree that the key in force has sealed.
func (l *Ledger) isGenuine(record receipts.Record, stored []byte) (bool, error) {
	pair, err := l.key.Load().pair()
	if err != nil {
		return false, err
	}
	if record.Key == pair.signer.KeyHash() && record.SignedBy(pair.verifier) {
		return true, nil
	}
	h, err := l.readHead(l.db)
	if err != nil {
		return false, err
	}
	_, err = l.proveInclusion(h, record.Index, stored)
	if fault.Is(err, fault.Integrity) {
		return false, nil
	}
	return err == nil, err
}

// proveInclusion returns a proof, which it has checked, that stored is at index in the head's tree.
func (l *Ledger) proveInclusion(h *head, index int64, stored []byte) (tlog.RecordProof, error) {
	if index >= h.tree.Size {
		return nil, receipts.BadRecord(index, "the checkpoint does not cover it")
	}
	proof, err := tlog.ProveRecord(h.tree.Size, index, tlog.HashReaderFunc(l.readHashes))
	if err != nil {
		return nil, err
	}
	if tlog.CheckRecord(proof, h.tree.Size, h.tree.Root(), index, tlog.RecordHash(stored)) != nil {
		return nil, receipts.BadRecord(index, "it, or a hash that links it to the checkpoint, has been altered")
	}
	return proof, nil
}

// readHashes finds each subtree's hash in the row of its last record.
func (l *Ledger) readHashes(indexes []int64) ([]tlog.Hash, error) {
	found := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		level, n := tlog.SplitStoredHashIndex(index)
		position := (n+1)<<level - 1
		var hashes []byte
		if err := l.db.QueryRow(readHashesSQL, position).Scan(&hashes); err != nil && !errors.Is(err, sql.ErrNoRows) {
			return nil, err
		}
		if len(hashes) < (level+1)*tlog.HashSize {
			return nil, receipts.BadRecord(position, "it is missing, or its hashes are")
		}
		found[i] = tlog.Hash(hashes[level*tlog.HashSize:])
	}
	return found, nil
}
