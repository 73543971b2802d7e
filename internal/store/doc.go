// Package store keeps content by digest. Bytes are verified on the way in and
// are immutable afterwards.
package store
