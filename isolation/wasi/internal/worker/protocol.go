package worker

import (
	"encoding/json"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/wasi/internal/confine"
)

// Name is the worker's whole argv.
const Name = "cap-wasi-worker"

// Descriptors 0 to 2 are the guest's. The broker writes an Order to ordersFD,
// later a Call, and then Admission. The worker writes Reports to reportsFD. All are JSON.
const (
	ordersFD  = 3
	reportsFD = 4
	// moduleFD is the binary, open so that the store may collect it meanwhile.
	moduleFD = 5
)

// Admission lets the guest start.
const Admission = "true\n"

// Patience is the most that Admission may follow a Call by. The kernel's timer for the
// deadline is set in between, since a confined worker cannot change it.
const Patience = 100 * time.Millisecond

// Call is what only the guest's call can say. On it, the worker confines itself.
type Call struct {
	Argv [][]byte
	// Input is for the order's Symbol.
	Input []byte
}

// Grace is how long after its deadline a worker that has failed to end itself is killed.
const Grace = 250 * time.Millisecond

// Order is one job.
type Order struct {
	// Broker is the process that the worker must not outlive.
	Broker int
	// Module, if set, is the digest that the module's bytes must have.
	Module digest.Digest
	// Cache is the folder for the module's compiled code, if any.
	Cache string
	// Env is bytes, as Argv is, because JSON would change text that is not UTF-8.
	Env    [][]byte
	Mounts []authority.Mount
	Limits authority.Limits
	// Symbol is the export to call. It is empty for a command.
	Symbol string
	// Lingers has the worker wait to be killed once its guest has returned, so that the broker chooses when.
	Lingers bool
}

// Report is one message from the worker. The first has Confined, and is sent
// before any code of the guest runs. The last has Ending or Failure.
type Report struct {
	Confined *confine.Applied `json:",omitempty"`

	Failure *fault.Error `json:",omitempty"`

	Ending          isolation.Ending `json:",omitempty"`
	ExitCode        int              `json:",omitempty"`
	Detail          string           `json:",omitempty"`
	Reply           json.RawMessage  `json:",omitempty"`
	Wall, CPU       time.Duration    `json:",omitempty"`
	PeakMemoryBytes int64            `json:",omitempty"`
}
