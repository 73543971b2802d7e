package observe

import "github.com/opencontainers/go-digest"

// ControlName names one thing that a sandbox can enforce.
type ControlName string

// The controls that backends report.
const (
	Network         ControlName = "network"         // no route out
	Filesystem      ControlName = "filesystem"      // a read-only root, and of the host only what is granted
	Scratch         ControlName = "scratch"         // writable space is capped
	Identity        ControlName = "identity"        // never the host's root
	Capabilities    ControlName = "capabilities"    // none
	NoNewPrivileges ControlName = "noNewPrivileges" // set-id files give nothing
	Syscalls        ControlName = "syscalls"        // an allow-list
	Namespaces      ControlName = "namespaces"      // no view of the host's processes, IPC or name
	Environment     ControlName = "environment"     // no inherited variables or descriptors
	Memory          ControlName = "memory"
	Pids            ControlName = "pids"
	CPU             ControlName = "cpu"
	Deadline        ControlName = "deadline"
)

// ControlNames lists every control.
func ControlNames() []ControlName {
	return []ControlName{
		Network, Filesystem, Scratch, Identity, Capabilities, NoNewPrivileges, Syscalls, Namespaces, Environment,
		Memory, Pids, CPU, Deadline,
	}
}

// Control is one control as it was really applied.
type Control struct {
	// Enforced is true only if the guest could not get past it.
	Enforced bool `json:"enforced"`
	// Mechanism says what held it or, if nothing did, why not.
	Mechanism string `json:"mechanism"`
	// Limit is in bytes, processes, CPUs or milliseconds.
	Limit float64 `json:"limit,omitempty"`
}

// Controls is a backend's statement about one sandbox.
type Controls map[ControlName]Control

// Usage is what a guest consumed. A figure that could not be measured is absent.
type Usage struct {
	WallMicros      int64 `json:"wallMicros"`
	CPUMicros       int64 `json:"cpuMicros,omitempty"`
	PeakMemoryBytes int64 `json:"peakMemoryBytes,omitempty"`
}

// Bytes identifies a payload without holding it.
type Bytes struct {
	Digest digest.Digest `json:"digest"`
	Size   int64         `json:"size"`
}

// FileChange is one difference in a writable grant between a run's start and end.
type FileChange struct {
	Path string `json:"path"` // as the guest saw it
	// Change is "created", "modified", "deleted", or "unreadable" for a folder
	// whose changes could not be seen.
	Change string `json:"change"`
	// Type is "file", "folder", "symlink" or "other".
	Type string `json:"type"`
	// Digest is of a file's content, or of a symlink's target text.
	Digest digest.Digest `json:"digest,omitempty"`
	Size   int64         `json:"size,omitempty"`
}

// Contact is the guest's attempts to reach one destination that ended one way.
type Contact struct {
	// Destination is HOST:PORT, as the guest named it.
	Destination string `json:"destination"`
	// Outcome is "reached", "refused" by the broker, or "failed" on the way.
	Outcome string `json:"outcome"`
	// Reason says why it was not reached.
	Reason string `json:"reason,omitempty"`
	// Addresses are those that were really dialled.
	Addresses     []string `json:"addresses,omitempty"`
	Count         int64    `json:"count"`
	BytesSent     int64    `json:"bytesSent,omitempty"`
	BytesReceived int64    `json:"bytesReceived,omitempty"`
	// Secrets names those whose values were sent there.
	Secrets []string `json:"secrets,omitempty"`
}
