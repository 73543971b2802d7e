package wire

import (
	"time"

	"github.com/capbroker/capbroker/isolation/internal/landlock"
)

// Request is one order to the init. Exactly one field is set. Look, Make and
// Confine are each answered by an Event, in turn.
type Request struct {
	Look    *Look        `json:",omitzero"`
	Make    *File        `json:",omitzero"`
	Confine *Confinement `json:",omitzero"`
	// Deadline replaces any earlier one, and counts from now.
	Deadline time.Duration `json:",omitzero"`
	Start    *Command      `json:",omitzero"`
	Stop     bool          `json:",omitzero"`
}

// Event is an answer or, once for each Start, the guest's end.
type Event struct {
	Sight   *Sight  `json:",omitzero"`
	Failure string  `json:",omitzero"`
	Ending  *Ending `json:",omitzero"`
}

// Look asks for the text of some files, and the status of others. The init only
// reports: the broker judges.
type Look struct{ Read, Stat []string }

// Sight answers a Look, leaving out what could not be seen.
type Sight struct {
	// Landlock is the version that the kernel offers.
	Landlock int
	PID, UID int
	Text     map[string]string
	Status   map[string]Status
}

// Status is a file as the guest would find it.
type Status struct {
	Device, Inode      uint64
	Owner              int
	Modified           time.Time
	Readable, Writable bool
	// Special is neither a file nor a folder.
	Special bool
	// Capacity is the size of its file system, in bytes.
	Capacity int64
}

// File is a folder, a symlink to Content, or Content to write at Offset in a file.
type File struct {
	Path            []byte
	Folder, Symlink bool
	Permissions     uint32
	Modified        time.Time
	Offset          int64
	Content         []byte
}

// Confinement prepares for the guest. After a failure to install the filter, it
// can be sent again.
type Confinement struct {
	WorkDir string
	// Call adds the Input and Reply streams, as descriptors 3 and 4.
	Call bool
	// ProxyPort, if set, is listened at on 127.0.0.1. Each connection is a new stream.
	ProxyPort int
	// OpenFiles and Processes are resource limits. Zero leaves one alone.
	OpenFiles, Processes uint64

	NoUnixSockets, NoIPSockets bool
	// LoopbackTCP, with NoIPSockets, has the init make the guest's IPv4 TCP sockets,
	// each bound to the loopback device.
	LoopbackTCP bool
	Fence       *landlock.Fence `json:",omitempty"`
}

// Command is in bytes, since JSON would alter a string that is not UTF-8.
type Command struct{ Paths, Argv, Env [][]byte }

// Ending is sent when every process of the guest is gone.
type Ending struct {
	// Errno is Linux's reason for not executing the command.
	Errno        int
	Code, Signal int
	TimedOut     bool
	// Processes is how many were left, with the first.
	Processes int
	Wall, CPU time.Duration
}

// Threads is how many the init has. It starts them all before the guest can use up
// the limit that they share.
const Threads = 12
