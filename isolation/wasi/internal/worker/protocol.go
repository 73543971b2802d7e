package worker

import (
	"encoding/binary"
	"encoding/json"
	"io"
	"time"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/observe"
)

// Name is the worker's whole argv.
const Name = "cap-wasi-worker"

// Descriptors 0 to 2 are the guest's. The broker writes an Order to ordersFD,
// then one byte to admit the guest, and holds it open for as long as it lives.
// The worker writes Reports to reportsFD.
const (
	ordersFD  = 3
	reportsFD = 4
)

// Grace is how long after its deadline a worker that has failed to end itself is killed.
const Grace = 250 * time.Millisecond

// Order is one job.
type Order struct {
	// Module is the binary's file, and Cache the folder for its compiled code, if any.
	Module, Cache string
	// Argv and Env are bytes, because JSON would change text that is not UTF-8.
	Argv, Env [][]byte
	Mounts    []authority.Mount
	Limits    authority.Limits
	// Symbol is the export to call with Input. It is empty for a command.
	Symbol string
	Input  []byte
}

// Report is one message from the worker. The first has Controls, and is sent
// before any code of the guest runs. The last has Ending or Failure.
type Report struct {
	Controls observe.Controls `json:",omitempty"`

	Failure *fault.Error `json:",omitempty"`

	Ending          isolation.Ending `json:",omitempty"`
	ExitCode        int              `json:",omitempty"`
	Detail          string           `json:",omitempty"`
	Reply           json.RawMessage  `json:",omitempty"`
	Wall            time.Duration    `json:",omitempty"`
	PeakMemoryBytes int64            `json:",omitempty"`
}

// Send writes the order with its length, so that the worker reads nothing past it.
func (o *Order) Send(w io.Writer) error {
	body, err := json.Marshal(o)
	if err != nil {
		return err
	}
	_, err = w.Write(append(binary.LittleEndian.AppendUint64(nil, uint64(len(body))), body...))
	return err
}

func (o *Order) receive(r io.Reader) error {
	var length int64
	if err := binary.Read(r, binary.LittleEndian, &length); err != nil {
		return err
	}
	body, err := io.ReadAll(io.LimitReader(r, length))
	if err != nil {
		return err
	}
	return json.Unmarshal(body, o)
}
