// Package mine finds what can be called in a wheel without importing it.
//
// The work is done by the Python package in the miner folder. It runs in a
// sandbox on the wheel's own runtime, so it reads the syntax and takes the
// branches that a real import would.
package mine
