package pypi

import (
	"fmt"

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

// Canonical normalizes the project's name and extras.
func (*Binder) Canonical(locator string) (string, error) {
	loc, err := parseLocator(locator)
	return fmt.Sprintf("%s %s %q %q", loc.Requirement, loc.digest, loc.filename, loc.path), err
}
