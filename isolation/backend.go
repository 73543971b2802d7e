package isolation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/internal/stdio"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/workload"
)

// Backend enforces one job at a time in a fresh sandbox. It is safe for
// concurrent use.
type Backend interface {
	// Probe makes a real trial sandbox and reports the controls that held in
	// it. An error says why none can be made here, with the fix as its hint.
	Probe(ctx context.Context) (observe.Controls, error)

	// Run returns once the guest and all its descendants are gone and their
	// output is delivered. Whatever the guest does, and cancellation of ctx,
	// is a Result. An error means that the backend failed; it is a
	// fault.NoSuchSymbol if the command does not exist.
	Run(ctx context.Context, job *Job) (Result, error)
}

// Situated is a backend that can tell, quickly, when an earlier Probe no longer holds.
type Situated interface {
	// Situation changes whenever Probe might answer differently.
	Situation() string
}

// Collector is a backend that keeps copies of roots outside the store.
type Collector interface {
	// Collect removes the copies of roots that the store no longer has, and counts
	// them. What it cannot remove now is left for the next time.
	Collect(ctx context.Context) int
}

// Job is one authorized call.
type Job struct {
	Workload workload.Workload
	// Root is the host folder that holds a Linux workload's files, and Module
	// the host file that holds a WASI workload's binary. Both are verified.
	// Module may be collected once Admit is called, so a backend opens it first.
	Root, Module string

	// Argv and Env are complete: a backend adds only PATH and HOME, if absent.
	Argv, Env []string
	// Mounts have absolute, clean paths, with no symlink in the host's.
	Mounts []authority.Mount
	// Limits has its defaults filled in. The registry enforces OutputBytes.
	Limits authority.Limits
	// Required names the limits that the caller set. A backend that cannot
	// enforce one refuses; a default that it cannot enforce, it only reports.
	Required []observe.ControlName

	// A nil Stdin is empty. A Read of it may outlast Run. When a write to Stdout
	// or Stderr fails, the guest's end of that stream is closed.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Input and Reply carry a workload.Call.
	Input []byte
	Reply io.Writer

	// Proxy, if set, serves the guest's connections to ProxyAddress, which are its
	// only way out. It returns when the backend closes the listener.
	Proxy func(net.Listener)
	// TrustBundle, if set, is a file at TrustBundlePath.
	TrustBundle []byte

	// Standby says that the job is prepared ahead of its call, in a process that
	// lives on. So a backend may put off its tidying until the reply has gone.
	Standby bool
	// Preload, if not zero, lets a backend start a Call's guest before Admit, for at
	// most this long. Its input and its Limits' deadline still wait for Admit.
	Preload time.Duration
	// Lost is called if the sandbox ends before Admit has returned. It is set with Preload.
	Lost func()

	// Called, if set, blocks until a standby's call has come and has been authorized, and
	// fills in what Admit would. A backend may use it to load, but not to start, the
	// guest's code while the intent is written. Admit does not need it to be called.
	Called func() error

	// Admit blocks until the intent is on disk. A backend prepares the sandbox
	// first, and starts no code of the guest unless Admit returns nil. A job may be
	// prepared ahead of its call, so Admit can fill in a command's Argv, the Input
	// and the streams: a backend reads those only afterwards.
	Admit func() error
}

// Streams gives the job's side of its guest's streams.
func (j *Job) Streams() stdio.Streams {
	return stdio.Streams{Stdin: j.Stdin, Stdout: j.Stdout, Stderr: j.Stderr, Input: j.Input, Reply: j.Reply}
}

// Where a guest finds the broker's proxy, and the certificates to trust.
const (
	ProxyAddress    = "127.0.0.1:3128"
	TrustBundlePath = "/dev/shm/.trust.pem" // a container's init can write only to scratch space
)

// Ending is why a guest stopped.
type Ending string

// The ways that a guest ends.
const (
	Exited       Ending = "exited"
	Signalled    Ending = "signal"
	TimedOut     Ending = "timeout"
	OutOfMemory  Ending = "out_of_memory"
	ProcessLimit Ending = "process_limit" // it failed after a fork was refused
	Stopped      Ending = "stopped"       // the context was cancelled
)

// Result is a backend's account of one job.
type Result struct {
	Ending Ending
	// ExitCode is the guest's own, or 128 plus the signal that ended it.
	ExitCode int
	// Detail is the backend's own words on the ending, such as a WASM trap.
	Detail   string
	Controls observe.Controls
	Usage    observe.Usage
	// Upstream is a JSON object that says where an outside system, such as a cluster,
	// ran the job. It goes into the receipt with Controls, even if Run fails.
	Upstream json.RawMessage
}

// NotStarted marks a backend's error as one after which it is certain that no
// code of the guest ran. Errors before Admit need no mark.
func NotStarted(err error) error { return fmt.Errorf("%w%.0w", err, ErrNotStarted) }

// ErrNotStarted is in the chain of an error from NotStarted.
var ErrNotStarted = errors.New("the guest did not start")
