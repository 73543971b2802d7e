// Package postings is an inverted index in one run of bytes, which is searched
// where it lies, with nothing to decode first.
package postings
