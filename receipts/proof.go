package receipts

import (
	"errors"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/capbroker/capbroker/fault"
)

// Proof shows that one record is in a log, without the other records.
type Proof struct {
	// Record is the leaf at Index, as it is stored.
	Record []byte `json:"record"`
	Index  int64  `json:"index"`
	// Hashes are the RFC 6962 audit path from that leaf to the checkpoint's root.
	Hashes []tlog.Hash `json:"hashes"`
	Head
	// Rotations are the stored records that link each of Keys to the next.
	Rotations [][]byte `json:"rotations,omitempty"`
}

// verify returns the record that is proved.
func (p Proof) verify(trust Trust) (Record, Report, error) {
	keys, checkpoint, err := p.open()
	if err != nil {
		return Record{}, Report{}, err
	}
	trusted, err := trust.anchor(keys)
	if err != nil {
		return Record{}, Report{}, err
	}
	signer, err := p.signer(keys, checkpoint.Size)
	if err != nil {
		return Record{}, Report{}, err
	}
	record, err := ParseRecord(p.Record)
	if err != nil || record.Index != p.Index || !record.SignedBy(signer.verifier) {
		return Record{}, Report{}, BadRecord(p.Index, notSigned)
	}
	if tlog.CheckRecord(p.Hashes, checkpoint.Size, checkpoint.Root, p.Index, tlog.RecordHash(p.Record)) != nil {
		return Record{}, Report{}, BadRecord(p.Index, "its inclusion proof does not lead to the checkpoint")
	}
	report := newReport(keys, checkpoint, trusted)
	for _, kept := range trust.kept(checkpoint.Log) {
		if kept.Size != checkpoint.Size {
			return Record{}, Report{}, fault.New(fault.Usage, "its proof is for the log at %d records, so it cannot be compared with a checkpoint of %d", checkpoint.Size, kept.Size).
				WithHint("verify it with the key alone, and a bundle against the checkpoint")
		}
		if err := kept.matches(checkpoint.Root, keys.current(), 0); err != nil {
			return Record{}, Report{}, err
		}
		report.Witnessed = new(kept.Size)
	}
	return record, report, nil
}

// signer checks the rotations, and returns the key that was in force at Index.
func (p Proof) signer(keys succession, size int64) (Key, error) {
	if len(p.Rotations) != len(keys)-1 {
		return Key{}, fault.New(fault.Integrity, "the proof has %d keys, and %d rotations to link them", len(keys), len(p.Rotations))
	}
	signer, before := keys[0], int64(-1)
	for era, stored := range p.Rotations {
		rotation, err := ParseRecord(stored)
		if err == nil && (rotation.Index <= before || rotation.Index >= size) {
			err = errors.New("it is out of order")
		}
		if err == nil {
			err = keys.checkRotation(era, rotation)
		}
		if err != nil {
			return Key{}, fault.New(fault.Integrity, "rotation %d of the proof is bad: %w", era+1, err)
		}
		if before = rotation.Index; rotation.Index < p.Index {
			signer = keys[era+1]
		}
	}
	return signer, nil
}
