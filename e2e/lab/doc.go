// Package lab builds cap and sets up real parts around it, for the end-to-end
// tests and the benchmarks. Its servers listen on loopback only.
package lab
