package receipts

import (
	"errors"
	"fmt"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/capbroker/capbroker/fault"
)

// Report describes a log that verified.
type Report struct {
	Records int64 `json:"records"`
	// Root is the Merkle tree's hash, in base64.
	Root string `json:"root"`
	// Key is the public key, in signed-note form.
	Key string `json:"key"`
	// Checkpoint is the signed note that states Records and Root.
	Checkpoint string `json:"checkpoint"`
}

// windowBytes is how much of a log passes between signature checks. A check
// costs as much as hashing dozens of records, and vouches for all before it.
const windowBytes = 2 << 20

// Verifier checks the records of a log, oldest first, in one pass and in flat
// memory. Its errors are of code fault.Integrity and name the first bad record.
// After an error it is spent.
type Verifier struct {
	key    note.Verifier
	signed tlog.Tree
	report Report
	tree   Tree
	// window holds the records that no signature has vouched for yet, end to
	// end; ends has the offset at which each stops.
	window []byte
	ends   []int
}

// NewVerifier trusts only key, a public key in signed-note form.
func NewVerifier(key string, checkpoint []byte) (*Verifier, error) {
	public, err := note.NewVerifier(key)
	if err != nil {
		return nil, fault.New(fault.Usage, "the public key is not of the form NAME+HASH+KEY: %w", err)
	}
	signed, err := openCheckpoint(checkpoint, public)
	if err != nil {
		return nil, err
	}
	report := Report{Records: signed.N, Root: signed.Hash.String(), Key: key, Checkpoint: string(checkpoint)}
	return &Verifier{key: public, signed: signed, report: report}, nil
}

// Add takes the next record's stored bytes. It returns the parsed record and
// its hashes (see Tree.Append), for checking what is kept beside the record.
// Nothing is authentic until Finish succeeds.
func (v *Verifier) Add(stored []byte) (Record, []byte, error) {
	next := v.tree.Size
	r, err := ParseRecord(stored)
	switch {
	case next == v.signed.N:
		err = fmt.Errorf("the checkpoint covers only %d records", v.signed.N)
	case err != nil:
	case r.Index != next:
		err = fmt.Errorf("it is missing, and one numbered %d is in its place", r.Index)
	case r.Key != v.key.KeyHash():
		err = fmt.Errorf("it names another key, %08x", r.Key)
	case r.Prev != v.tree.Last:
		err = errors.New("it does not follow from the record before it")
	}
	if err != nil {
		return Record{}, nil, v.Reject(next, err.Error())
	}
	hashes := v.tree.Append(stored)
	v.window = append(v.window, stored...)
	v.ends = append(v.ends, len(v.window))
	if len(v.window) >= windowBytes {
		err = v.vouch()
	}
	return r, hashes, err
}

// Finish checks that the records were exactly those that the checkpoint covers.
func (v *Verifier) Finish() (Report, error) {
	if v.tree.Size < v.signed.N {
		return Report{}, v.Reject(v.tree.Size, fmt.Sprintf("it is missing: the checkpoint covers %d records", v.signed.N))
	}
	if err := v.vouch(); err != nil {
		return Report{}, err
	}
	if v.tree.Root() != v.signed.Hash {
		return Report{}, fault.New(fault.Integrity, "the records and the checkpoint are of two different histories, signed by one key")
	}
	return v.report, nil
}

// Reject returns the error for a log whose record at index is bad for the
// given reason. If a record added so far is forged, it names that one instead.
func (v *Verifier) Reject(index int64, reason string) error {
	if err := v.vouch(); err != nil {
		return err
	}
	return BadRecord(index, reason)
}

// BadRecord is the error for one record that cannot be trusted.
func BadRecord(index int64, reason string) error {
	return fault.New(fault.Integrity, "record %d of the receipt log is bad: %s", index, reason)
}

// vouch empties the window if its newest record is signed. Otherwise it names
// the oldest that is not.
func (v *Verifier) vouch() error {
	held := len(v.ends)
	if held == 0 || v.isSigned(held-1) {
		v.window, v.ends = v.window[:0], v.ends[:0]
		return nil
	}
	first := 0
	for v.isSigned(first) {
		first++
	}
	return BadRecord(v.tree.Size-int64(held-first), "it is not what was signed")
}

func (v *Verifier) isSigned(i int) bool {
	start := 0
	if i > 0 {
		start = v.ends[i-1]
	}
	r, err := ParseRecord(v.window[start:v.ends[i]])
	return err == nil && r.SignedBy(v.key)
}
