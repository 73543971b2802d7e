// Package vouch says who signed the materials of a binding, and notices when a
// package's signer changes. Binders fetch the signatures; this package verifies
// them with Sigstore and remembers the results.
package vouch
