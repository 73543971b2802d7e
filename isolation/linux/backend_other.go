//go:build !linux

package linux

import (
	"context"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/observe"
)

// Backend refuses every job: this system is not Linux.
type Backend struct{}

// New returns the backend.
func New() *Backend { return &Backend{} }

// Probe says why there is no sandbox.
func (*Backend) Probe(context.Context) (observe.Controls, error) { return nil, notLinux() }

// Run refuses the job.
func (*Backend) Run(context.Context, *isolation.Job) (isolation.Result, error) {
	return isolation.Result{}, notLinux()
}

// Close does nothing.
func (*Backend) Close() error { return nil }

func notLinux() error {
	return fault.New(fault.Backend, "images and wheels need a Linux kernel").
		WithHint("use Docker, or run cap in a Linux virtual machine")
}
