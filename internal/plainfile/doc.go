// Package plainfile opens files that can never be polled. os.OpenFile offers each
// to Go's poller, which takes five more system calls.
package plainfile
