// Package guesttest builds a small static program that tests run in a sandbox, to
// see it from the inside.
package guesttest
