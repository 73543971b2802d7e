package receipts

import (
	"cmp"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/capbroker/capbroker/fault"
)

// Trust is what a verifier was given by its user, as opposed to what it reads
// in the thing that it verifies. It may cover several logs.
type Trust struct {
	// Keys must hold one of the log's keys, from any time. If it holds several
	// that name the log, the log must have had them all. If one names no log, as
	// PEM does not, they are all taken to be of one.
	Keys []Key
	// Checkpoints were kept elsewhere. The log must extend each that names it.
	Checkpoints []Checkpoint
}

// anchor returns the newest of a log's keys that is trusted.
func (t Trust) anchor(keys succession) (Key, error) {
	log := keys.current().log()
	// With a key that names no log, a forger chooses the name.
	nameless := len(t.Keys) > 1 && slices.ContainsFunc(t.Keys, func(given Key) bool { return given.log() == "" })
	for _, given := range t.Keys {
		// Otherwise a thief of the older key could cut the newer one out of history.
		switch {
		case slices.ContainsFunc(keys, given.admits):
		case given.log() == log:
			return Key{}, fault.New(fault.Integrity, "the history ends under the key %s, and never reaches the trusted key %s", keys.current().id(), given.id()).
				WithHint("it was exported before that key came into use, or forged with a retired key; export it again, or give only the key of its time")
		case nameless:
			return Key{}, fault.New(fault.Integrity, "the history ends under the key %s, and has not had every trusted key", keys.current().id()).
				WithHint("it is older than one of them, or forged with a retired one; PEM names no log, so give the keys of several brokers as `cap receipts key` prints them")
		}
	}
	for _, key := range slices.Backward(keys) {
		if slices.ContainsFunc(t.Keys, func(given Key) bool { return given.admits(key) }) {
			return key, nil
		}
	}
	return Key{}, fault.New(fault.Integrity, "it is signed by %s, which is not a trusted key and is not linked to one", keys.current().id()).
		WithHint("give the key that `cap receipts key` prints on that broker; what was exported before a rotation needs the key of its time")
}

// kept returns the checkpoints of one log, smallest first.
func (t Trust) kept(log string) []Checkpoint {
	kept := slices.DeleteFunc(slices.Clone(t.Checkpoints), func(c Checkpoint) bool { return c.Log != log })
	slices.SortFunc(kept, func(a, b Checkpoint) int { return cmp.Compare(a.Size, b.Size) })
	return kept
}

// CheckAllCompared fails if a kept checkpoint is of none of the logs that were
// verified: a log that was replaced by a new one has another name.
func (t Trust) CheckAllCompared(verified ...Report) error {
	for _, kept := range t.Checkpoints {
		if !slices.ContainsFunc(verified, func(r Report) bool { return r.Log == kept.Log }) {
			return fault.New(fault.Integrity, "a kept checkpoint is of the log %.80q, and nothing that was verified is", kept.Log).
				WithHint("that log was replaced or left out, or the checkpoint is another broker's")
		}
	}
	return nil
}

// matches compares a kept checkpoint with the root that the log had at that size, when
// signer was its key. The first agreed records are known to be unchanged.
func (c Checkpoint) matches(root tlog.Hash, signer Key, agreed int64) error {
	switch signed := c.signedBy(signer); {
	case signed && c.Root == root:
		return nil
	case c.Root == root:
		return fault.New(fault.Integrity, "the kept checkpoint of %d records is not signed by %s, the log's key at that size", c.Size, signer.id()).
			WithHint("its signature line was damaged, or a retired key made it; use another copy")
	case signed:
		return fault.New(fault.Integrity, "history was rewritten between records %d and %d: the log's key also signed the kept checkpoint, which has another root", agreed, c.Size-1).
			WithHint("keep the checkpoint as evidence; a broker that was restored from a backup and then used does this too")
	}
	return fault.New(fault.Integrity, "history was rewritten between records %d and %d, or the kept checkpoint is damaged: it has another root, and %s did not sign it", agreed, c.Size-1, signer.id()).
		WithHint("compare the checkpoint with another copy, and verify with the broker's current key")
}
