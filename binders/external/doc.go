// Package external makes a binder of any program that speaks the protocol of
// docs/binders.md. The program is captured and pinned by digest, runs in the
// registry's sandbox, and is believed about nothing but its own scheme.
package external
