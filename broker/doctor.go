package broker

import (
	"context"
	"runtime"
	"runtime/debug"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/observe"
)

// Diagnosis is what works on this machine.
type Diagnosis struct {
	// OK is true if every check passed.
	OK     bool    `json:"ok"`
	Home   string  `json:"home"`
	Checks []Check `json:"checks"`
}

// Check is one real trial of a part.
type Check struct {
	Name string `json:"name"`
	OK   bool   `json:"ok"`
	// Controls are those that held in a backend's trial sandbox.
	Controls observe.Controls `json:"controls,omitempty"`
	Error    *fault.Error     `json:"error,omitempty"`
}

// Doctor tries the store, the log and each backend. It uses no network.
func (b *Broker) Doctor(ctx context.Context) Diagnosis {
	diagnosis := Diagnosis{OK: true, Home: b.config.Home}
	report := func(name string, controls observe.Controls, err error) {
		check := Check{Name: name, OK: err == nil, Controls: controls}
		if err != nil {
			check.Error, diagnosis.OK = fault.From(err), false
		}
		diagnosis.Checks = append(diagnosis.Checks, check)
	}
	report("store", nil, b.store.Remember("doctor", []byte("writable")))
	_, err := b.registry.Ledger()
	report("log", nil, err)
	for _, backend := range b.backends {
		controls, err := backend.Probe(ctx)
		report(backend.Name, controls, err)
	}
	return diagnosis
}

// Build identifies this program.
type Build struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// Version describes this build of the broker.
func Version() Build {
	const module = "github.com/capbroker/capbroker"
	build := Build{Version: "(devel)", Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Version != "" {
				build.Version = m.Version
			}
		}
	}
	return build
}
