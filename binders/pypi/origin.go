package pypi

import (
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/internal/home"
	"github.com/capbroker/capbroker/workload"
)

// Source is the project's normalized name, or the wheel's file.
func (*Binder) Source(req binder.Request) (workload.Origin, error) {
	loc, err := parseLocator(req.Locator)
	if loc.path != "" {
		return workload.Origin{Kind: workload.FromFile, Name: home.Locate(loc.path)}, err
	}
	return workload.Origin{Kind: workload.FromIndex, Name: loc.Name}, err
}
