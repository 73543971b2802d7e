package receipts

import (
	"crypto/sha256"
	"slices"

	"golang.org/x/mod/sumdb/tlog"
)

// Tree is as much of an RFC 6962 Merkle tree as it takes to extend it. The
// zero value is the empty tree.
type Tree struct {
	Size int64
	// Edge has the root of each full subtree, largest first: one for each bit
	// that is set in Size.
	Edge []tlog.Hash
	// Last is the hash of the newest leaf.
	Last tlog.Hash
}

// Append adds a stored record. It returns what tlog.StoredHashes would, end to
// end: the leaf's hash, then that of each subtree which the leaf completes.
// Those are all that tlog needs to prove inclusion and consistency.
func (t *Tree) Append(record []byte) []byte {
	t.Last = tlog.RecordHash(record)
	top, hashes := t.Last, slices.Clone(t.Last[:])
	for n := t.Size; n&1 == 1; n >>= 1 {
		left := len(t.Edge) - 1
		top, t.Edge = tlog.NodeHash(t.Edge[left], top), t.Edge[:left]
		hashes = append(hashes, top[:]...)
	}
	t.Edge = append(t.Edge, top)
	t.Size++
	return hashes
}

// Root is the tree's hash.
func (t *Tree) Root() tlog.Hash {
	if t.Size == 0 {
		return sha256.Sum256(nil)
	}
	root := t.Edge[len(t.Edge)-1]
	for _, left := range slices.Backward(t.Edge[:len(t.Edge)-1]) {
		root = tlog.NodeHash(left, root)
	}
	return root
}
