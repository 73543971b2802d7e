// Package shareddata finds other people's test files, which live beside the
// repository and are never copied into it. Only end-to-end suites use them.
package shareddata
