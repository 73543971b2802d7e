// Package builtin runs functions of cap itself, in its own process. It is no
// sandbox: it is only for code that is compiled in.
package builtin
