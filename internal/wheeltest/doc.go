// Package wheeltest builds wheels and serves them from a loopback index, for tests.
package wheeltest
