// Package filelock takes the kernel's advisory locks, which last exactly as long
// as the process that holds them.
package filelock
