package guest

import (
	"encoding/binary"
	"strings"
)

// Name is the name under which a program that imports this package acts as the guest.
const Name = "cap-conformance-guest"

// The steps. One that ends in a colon takes an argument after it.
const (
	Say         = "say:"        // answers with its argument
	Warn        = "warn:"       // writes its argument to stderr
	Arguments   = "arguments"   // argv, each word ended by a NUL
	Variables   = "variables"   // the environment, likewise
	Stdin       = "stdin"       // all of stdin
	Descriptors = "descriptors" // those that were inherited beyond the standard three
	Read        = "read:"       // a file's content
	Write       = "write:"      // makes a file that holds Written
	Hog         = "hog:"        // holds so many bytes of memory for a second
	Sleep       = "sleep:"      // for so many milliseconds, ignoring signals
	Flood       = "flood"       // writes to stdout until that fails, and then exits
	Exit        = "exit:"       // with a status
	Crash       = "crash"       // dies of a fault

	// Only a Linux guest has the rest.

	Exists   = "exists:"  // fails if there is no such path
	Link     = "link:"    // a symlink's target
	Folder   = "folder"   // the working folder
	Fill     = "fill:"    // how many bytes, up to FillBytes, fit in a new file at a path
	Writable = "writable" // a line of "SIZE PATH" for each mount that can be written to
	Dial     = "dial:"    // what a TCP listener says
	Loopback = "loopback" // connects to a listener of its own
	Routes   = "routes"   // the devices, other than loopback, that it could send through
	Syscalls = "syscalls" // the calls that no filter stopped, of some that none should allow
	Fork     = "fork:"    // how many processes it could start, up to a number
	Orphan   = "orphan"   // leaves a process in a session of its own, which holds stdout
	Spin     = "spin:"    // computes for so many milliseconds: "CPU WALL", in microseconds
	CPUs     = "cpus"     // how many it may run on, after asking for all
	Reply    = "reply"    // answers a Call with its input as the value
)

const (
	// Written is what Write writes.
	Written = "written by the guest"
	// FillBytes is where Fill gives up.
	FillBytes = 12 << 20
)

func split(step string) (verb, argument string) {
	if i := strings.IndexByte(step, ':'); i >= 0 {
		return step[:i+1], step[i+1:]
	}
	return step, ""
}

// Answer is what came of one step. If it failed, Text says why.
type Answer struct {
	OK   bool
	Text string
}

// An answer is its error number and its length, as 32-bit words, and then its text.
const headerBytes = 8

// Parse splits a guest's stdout into whole answers, and whatever follows them.
func Parse(stdout []byte) (answers []Answer, rest []byte) {
	for len(stdout) >= headerBytes {
		errno, size := binary.LittleEndian.Uint32(stdout), binary.LittleEndian.Uint32(stdout[4:])
		if uint64(size) > uint64(len(stdout)-headerBytes) {
			break
		}
		answers = append(answers, Answer{OK: errno == 0, Text: string(stdout[headerBytes:][:size])})
		stdout = stdout[headerBytes+size:]
	}
	return answers, stdout
}
