// Package receipts is the receipt format and its offline verifier.
//
// A [Receipt] is stored as RFC 8785 canonical JSON inside a signed [Record].
// Records are the leaves of an RFC 6962 Merkle [Tree], whose size and root a
// signed checkpoint states. [Verify] checks an exported bundle or attestation
// with only what its user chose to [Trust]. Package ledger keeps such a log on disk.
package receipts
