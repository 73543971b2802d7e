package receipts

import (
	"errors"
	"fmt"

	"github.com/capbroker/capbroker/fault"
)

// Report describes a log that verified.
type Report struct {
	// Log is the log's name.
	Log     string `json:"log"`
	Records int64  `json:"records"`
	// Root is the Merkle tree's hash, in base64.
	Root string `json:"root"`
	// Key signed Checkpoint, the note that states Records and Root.
	Key        string `json:"key"`
	Checkpoint string `json:"checkpoint"`
	// TrustedKey is the key that all of this rests on. If it is not Key it has
	// been retired, and whoever kept its secret could have forged the whole.
	TrustedKey string `json:"trustedKey"`
	// Witnessed is the size of the largest kept checkpoint that the log extends.
	// It is absent if there was none, and then records could be gone from the end.
	Witnessed *int64 `json:"witnessed,omitempty"`
	// Receipt is the one record that an attestation proves. The rest were not seen.
	Receipt *Receipt `json:"receipt,omitempty"`
}

func newReport(keys succession, checkpoint Checkpoint, trusted Key) Report {
	return Report{
		Log: checkpoint.Log, Records: checkpoint.Size, Root: checkpoint.Root.String(),
		Key: keys.current().text, Checkpoint: checkpoint.Note, TrustedKey: trusted.text,
	}
}

// windowBytes is how much of a log passes between signature checks. A check
// costs as much as hashing dozens of records, and vouches for all before it.
const windowBytes = 2 << 20

const notSigned = "it is not what was signed"

// Verifier checks the records of a log, oldest first, in one pass and in flat
// memory. Its errors are of code fault.Integrity and name the first bad record.
// After an error it is spent.
type Verifier struct {
	keys   succession
	era    int // which of keys signs the next record
	signed Checkpoint
	kept   []Checkpoint // those not yet reached
	report Report
	tree   Tree
	// window holds the records that no signature has vouched for yet, end to
	// end; ends has the offset at which each stops.
	window []byte
	ends   []int
}

// NewVerifier starts on a log that claims to have this head.
func NewVerifier(head Head, trust Trust) (*Verifier, error) {
	keys, signed, err := head.open()
	if err != nil {
		return nil, err
	}
	trusted, err := trust.anchor(keys)
	if err != nil {
		return nil, err
	}
	v := &Verifier{keys: keys, signed: signed, kept: trust.kept(signed.Log), report: newReport(keys, signed, trusted)}
	return v, v.compareKept()
}

// Add takes the next record's stored bytes. It returns the parsed record and
// its hashes (see Tree.Append), for checking what is kept beside the record.
// Nothing is authentic until Finish succeeds.
func (v *Verifier) Add(stored []byte) (Record, []byte, error) {
	next := v.tree.Size
	r, err := ParseRecord(stored)
	switch {
	case next == v.signed.Size:
		err = fmt.Errorf("the checkpoint covers only %d records", v.signed.Size)
	case err != nil:
	case r.Index != next:
		err = fmt.Errorf("it is missing, and one numbered %d is in its place", r.Index)
	case r.Key != v.keys[v.era].verifier.KeyHash():
		err = fmt.Errorf("it names another key, %08x, where the log's key is %s", r.Key, v.keys[v.era].id())
	case r.Prev != v.tree.Last:
		err = errors.New("it does not follow from the record before it")
	case r.Kind == KindKeyRotation:
		err = v.keys.checkRotation(v.era, r)
	}
	if err != nil {
		return Record{}, nil, v.Reject(next, err.Error())
	}
	hashes := v.tree.Append(stored)
	v.window = append(v.window, stored...)
	v.ends = append(v.ends, len(v.window))
	if len(v.window) >= windowBytes || r.Kind == KindKeyRotation {
		if err := v.vouch(); err != nil {
			return Record{}, nil, err
		}
	}
	if r.Kind == KindKeyRotation {
		v.era++
	}
	return r, hashes, v.compareKept()
}

// compareKept checks the kept checkpoints that are of the size reached.
func (v *Verifier) compareKept() error {
	for ; len(v.kept) > 0 && v.kept[0].Size == v.tree.Size; v.kept = v.kept[1:] {
		if err := v.vouch(); err != nil {
			return err
		}
		var agreed int64
		if v.report.Witnessed != nil && *v.report.Witnessed < v.tree.Size {
			agreed = *v.report.Witnessed
		}
		if err := v.kept[0].matches(v.tree.Root(), v.keys[v.era], agreed); err != nil {
			return err
		}
		v.report.Witnessed = new(v.tree.Size)
	}
	return nil
}

// Finish checks that the records were exactly those that the checkpoint covers.
func (v *Verifier) Finish() (Report, error) {
	if v.tree.Size < v.signed.Size {
		return Report{}, v.Reject(v.tree.Size, fmt.Sprintf("it is missing: the checkpoint covers %d records", v.signed.Size))
	}
	if err := v.vouch(); err != nil {
		return Report{}, err
	}
	switch {
	case v.era != len(v.keys)-1:
		return Report{}, fault.New(fault.Integrity, "no record hands the log over to the key %s", v.keys[v.era+1].id())
	case v.tree.Root() != v.signed.Root:
		return Report{}, fault.New(fault.Integrity, "the records and the checkpoint are of two different histories, signed by one key")
	case len(v.kept) > 0:
		return Report{}, truncated(v.tree.Size, v.kept[len(v.kept)-1])
	}
	return v.report, nil
}

func truncated(size int64, kept Checkpoint) error {
	return fault.New(fault.Integrity, "record %d of the receipt log is missing: it ends there, and the kept checkpoint covers %d records", size, kept.Size).
		WithHint("the log was truncated or rolled back, unless this was exported before the checkpoint was taken")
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
	return BadRecord(v.tree.Size-int64(held-first), notSigned)
}

func (v *Verifier) isSigned(i int) bool {
	start := 0
	if i > 0 {
		start = v.ends[i-1]
	}
	r, err := ParseRecord(v.window[start:v.ends[i]])
	return err == nil && r.SignedBy(v.keys[v.era].verifier)
}
