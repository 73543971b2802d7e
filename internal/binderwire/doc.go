// Package binderwire is the framing of the protocol between the broker and a binder
// in another process. docs/binders.md specifies it.
package binderwire
