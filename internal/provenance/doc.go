// Package provenance judges attestations against a Sigstore trust root and
// public keys, and fetches that root by TUF. No other package of the program
// imports sigstore-go.
package provenance
