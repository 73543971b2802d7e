// Package scaffold writes a small working binder, in Go or Python, for its author to change.
package scaffold
