// Package text handles text that comes from outside: files as people save them,
// and strings that must not act on a terminal.
package text
