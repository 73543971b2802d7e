package receipts

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/capbroker/capbroker/fault"
)

// KindKeyRotation is the kind of a record whose payload is a KeyRotation.
const KindKeyRotation = "key-rotation"

// KeyRotation is the last record that a key signs, and names its successor. So
// a key vouches for those after it through these records, and for those before
// it through the hash that each record holds of the one before.
type KeyRotation struct {
	// Retired and Next are public keys in signed-note form.
	Retired string    `json:"retired"`
	Next    string    `json:"next"`
	Actor   string    `json:"actor"`
	At      time.Time `json:"at"`
}

// Head is what a log claims of itself.
type Head struct {
	// Checkpoint is signed by the last of Keys.
	Checkpoint string `json:"checkpoint"`
	// Keys are all that have signed the log, oldest first, in signed-note form.
	Keys []string `json:"keys"`
}

// succession is the keys of a log, oldest first.
type succession []Key

// open checks that a head agrees with itself, and trusts nothing.
func (h Head) open() (succession, Checkpoint, error) {
	if len(h.Keys) == 0 {
		return nil, Checkpoint{}, fault.New(fault.Integrity, "the log lists no key")
	}
	checkpoint, err := ParseCheckpoint(h.Checkpoint)
	if err != nil {
		return nil, Checkpoint{}, fault.New(fault.Integrity, "the log's own checkpoint is damaged: %w", err)
	}
	keys, seen := make(succession, len(h.Keys)), map[string]bool{}
	for i, text := range h.Keys {
		keys[i], err = ParseKey(text)
		if err != nil || keys[i].text != text || seen[text] || keys[i].log() != checkpoint.Log {
			return nil, Checkpoint{}, fault.New(fault.Integrity, "key %d of the log is damaged, repeated, or not of the log that its checkpoint names", i+1)
		}
		seen[text] = true
	}
	if !checkpoint.isExactlyBy(keys.current()) {
		return nil, Checkpoint{}, fault.New(fault.Integrity, "the log's own checkpoint is not signed by its current key, %s", keys.current().id())
	}
	return keys, checkpoint, nil
}

func (s succession) current() Key { return s[len(s)-1] }

// checkRotation checks that a record hands the log from the key at era to the next.
func (s succession) checkRotation(era int, r Record) error {
	var rotation KeyRotation
	switch {
	case !r.SignedBy(s[era].verifier):
		return errors.New(notSigned)
	case r.Kind != KindKeyRotation || json.Unmarshal(r.Payload, &rotation) != nil || rotation.Retired != s[era].text:
		return fmt.Errorf("it does not retire the key %s", s[era].id())
	case era+1 == len(s):
		return fmt.Errorf("it retires the key %s, which goes on to sign the checkpoint", s[era].id())
	case rotation.Next != s[era+1].text:
		return fmt.Errorf("it does not hand over to the key %s, which the log lists next", s[era+1].id())
	}
	return nil
}
