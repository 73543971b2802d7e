package broker

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation/linux"
	"github.com/capbroker/capbroker/observe"
)

// Diagnosis is what works on this machine.
type Diagnosis struct {
	// OK is true if every check passed, or is of a backend that another stands in for.
	OK     bool    `json:"ok"`
	Home   string  `json:"home"`
	Checks []Check `json:"checks"`
}

// Check is one real trial of a part.
type Check struct {
	Name string `json:"name"`
	OK   bool   `json:"ok"`
	// Instead names the backend that `--isolation auto` takes in this one's place.
	Instead string `json:"instead,omitempty"`
	// Controls are those that held in a backend's trial sandbox.
	Controls observe.Controls `json:"controls,omitempty"`
	Error    *fault.Error     `json:"error,omitempty"`
}

// Doctor tries the store, the log and each backend.
func (b *Broker) Doctor(ctx context.Context) Diagnosis {
	diagnosis := Diagnosis{OK: true, Home: b.config.Home}
	report := func(check Check) {
		check.OK = check.Error == nil
		diagnosis.OK = diagnosis.OK && (check.OK || check.Instead != "")
		diagnosis.Checks = append(diagnosis.Checks, check)
	}
	part := func(name string, err error) {
		check := Check{Name: name}
		if err != nil {
			check.Error = fault.From(err)
		}
		report(check)
	}
	part("store", b.store.Remember("doctor", []byte("writable")))
	_, err := b.registry.Ledger()
	part("log", err)
	targets := b.Targets(ctx)
	for _, target := range targets {
		check := Check{Name: target.Name, Controls: target.Controls, Error: target.Error}
		// Nothing stands in for the backend that the settings name.
		for _, other := range targets {
			if target.Name != b.config.Isolation && other.Default && other.Runs == target.Runs && other.Name != target.Name {
				check.Instead = other.Name
			}
		}
		report(check)
	}
	return diagnosis
}

// AppArmorProfile lets this program make sandboxes on Ubuntu 23.10 and later.
func AppArmorProfile() (string, error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	return linux.AppArmorProfile(program)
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
