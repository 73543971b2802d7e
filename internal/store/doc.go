// Package store keeps content by digest, and the trees of files that are made
// from it. Bytes are verified on the way in and are immutable afterwards.
//
// Everything is written under tmp/ and appears by one rename. Every lock is the
// kernel's, so a process that is killed holds none.
package store
