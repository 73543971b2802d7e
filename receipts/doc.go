// Package receipts is the receipt format and its offline verifier.
package receipts
