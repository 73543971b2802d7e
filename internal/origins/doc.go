// Package origins records which sources have supplied which stored content.
// The store is shared and policy judges a source's name, so knowing a digest
// must not be enough to bind it under another name.
package origins
