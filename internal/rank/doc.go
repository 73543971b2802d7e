// Package rank orders names and short documents by how well they fit what
// someone typed.
package rank
