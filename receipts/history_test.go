package receipts

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// history is a log whose keeper will sign anything with any key.
type history struct {
	signer  note.Signer
	keys    []string
	tree    Tree
	records [][]byte
	hashes  []tlog.Hash
}

func newKey(seed byte) (note.Signer, string) {
	secret, key, err := note.GenerateKey(rand.NewChaCha8([32]byte{seed}), "test-log")
	return must(note.NewSigner(must(secret, err))), key
}

func newHistory(seed byte) *history {
	signer, key := newKey(seed)
	return &history{signer: signer, keys: []string{key}}
}

// rotated has 11 records and three keys, which retire at records 3 and 7.
func rotated() *history { return newHistory(1).add(3, "a").rotate(2).add(3, "b").rotate(3).add(3, "c") }

func (h *history) append(kind string, payload []byte) *history {
	stored := must(Record{ID: fmt.Sprint(h.tree.Size), Index: h.tree.Size, Kind: kind, Payload: payload, Prev: h.tree.Last}.Sign(h.signer))
	h.records = append(h.records, stored)
	for hash := range slices.Chunk(h.tree.Append(stored), tlog.HashSize) {
		h.hashes = append(h.hashes, tlog.Hash(hash))
	}
	return h
}

func (h *history) add(n int, actor string) *history {
	for range n {
		h.append(KindReceipt, fmt.Appendf(nil, `{"actor":"%s <&>","immutableArtifact":"oci:x@sha256:00ff"}`, actor))
	}
	return h
}

func (h *history) rotate(seed byte) *history {
	_, next := newKey(seed)
	return h.append(KindKeyRotation, must(json.Marshal(KeyRotation{Retired: h.keys[len(h.keys)-1], Next: next}))).claim(seed)
}

// claim lists a key and signs with it, without a record that hands over to it.
func (h *history) claim(seed byte) *history {
	_, key := newKey(seed)
	h.keys = append(h.keys, key)
	return h.signWith(seed)
}

func (h *history) signWith(seed byte) *history {
	h.signer, _ = newKey(seed)
	return h
}

func (h *history) head() Head { return Head{string(must(h.tree.Checkpoint(h.signer))), h.keys} }

func (h *history) checkpoint() Checkpoint { return must(ParseCheckpoint(h.head().Checkpoint)) }

func (h *history) bundle() []byte { return bundleOf(h.head(), h.records) }

func bundleOf(head Head, records [][]byte) []byte {
	return slices.Concat(must(head.BundleHeader()), bytes.Join(records, []byte("\n")), []byte("\n"))
}

func (h *history) proof(index int64) Proof {
	proof := Proof{Record: h.records[index], Index: index, Head: h.head()}
	proof.Hashes = must(tlog.ProveRecord(h.tree.Size, index, tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, index := range indexes {
			hashes = append(hashes, h.hashes[index])
		}
		return hashes, nil
	})))
	for _, stored := range h.records {
		if must(ParseRecord(stored)).Kind == KindKeyRotation {
			proof.Rotations = append(proof.Rotations, stored)
		}
	}
	return proof
}

func (h *history) attest(index int64) []byte { return must(h.proof(index).Attest(h.signer)) }

func trusting(keys ...string) (trust Trust) {
	for _, key := range keys {
		trust.Keys = append(trust.Keys, must(ParseKey(key)))
	}
	return trust
}

func check(exported []byte, trust Trust, kept ...Checkpoint) error {
	trust.Checkpoints = kept
	_, err := Verify(bytes.NewReader(exported), trust)
	return err
}
