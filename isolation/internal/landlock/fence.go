package landlock

// The kernel's rights, spelt out because the broker may be on another system.
const (
	writeFile = 1 << 1
	// refer is moving a file to another folder, which any ruleset forbids unless it says otherwise.
	refer = 1 << 13
	// resolveUnix is connecting to a socket that was made outside the ruleset's processes.
	resolveUnix = 1 << 16

	referSince, resolveUnixSince = 2, 9
)

// Fence is a ruleset.
type Fence struct {
	Handled uint64
	// Allowed has the rights that are kept beneath each path.
	Allowed map[string]uint64
}

// NewFence lets nothing be written. It is nil if that version of Landlock cannot help.
func NewFence(version int) *Fence {
	if version < referSince {
		return nil
	}
	f := &Fence{Handled: writeFile | refer, Allowed: map[string]uint64{}}
	if version >= resolveUnixSince {
		f.Handled |= resolveUnix
	}
	return f
}

// LetWrite opens a file, or all that is in a folder, to writing.
func (f *Fence) LetWrite(path string, folder bool) {
	if f.Allowed[path] = writeFile; folder {
		f.Allowed[path] |= refer
	}
}

// String is for a receipt's controls.
func (f *Fence) String() string {
	if f.Handled&resolveUnix != 0 {
		return "Landlock on the grants' pipes and sockets"
	}
	return "Landlock on the grants' pipes"
}
