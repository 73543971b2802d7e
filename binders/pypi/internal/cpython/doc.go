// Package cpython chooses the interpreter that wheels run on, pinned by digest,
// and describes the workloads that run on it.
package cpython
