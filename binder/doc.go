// Package binder is the contract for turning a mutable locator into a binding:
// pure data that pins what to run by digest.
//
// A binder only describes. The registry verifies, authorizes, launches and
// records, so nothing that a binder forgets or claims can weaken a run.
package binder
