package oci

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/internal/home"
	"github.com/capbroker/capbroker/workload"
)

// Source is the repository that was asked for, whatever mirror serves it, or the file.
func (*Binder) Source(req binder.Request) (workload.Origin, error) {
	loc, err := parseLocator(req.Locator)
	switch {
	case err != nil:
		return workload.Origin{}, err
	case loc.path != "":
		path, _ := loc.splitPath()
		return workload.Origin{Kind: workload.FromFile, Name: home.Locate(path)}, nil
	case loc.isLocal():
		return workload.Origin{Kind: workload.FromFile, Name: loc.String()}, nil
	}
	return loc.ref.Origin(), nil
}

// origins is the locator's source, and then the other names that it will have.
func (l locator) origins() []string {
	switch {
	case l.path != "":
		path, name := l.splitPath()
		// Once the file has gone, its symlinks cannot be followed, nor the name in it split off.
		written, _ := filepath.Abs(strings.TrimSuffix(path+":"+name, ":"))
		return []string{home.Locate(path), written, localName}
	case l.isLocal():
		return []string{localName}
	}
	return []string{l.ref.Origin().Name}
}

// Canonical spells out the registry and the tag.
func (*Binder) Canonical(locator string) (string, error) {
	loc, err := parseLocator(locator)
	if loc.path != "" {
		return fmt.Sprint("file ", filepath.Clean(loc.path), " ", loc.ref.Digest), err
	}
	return loc.String() + " " + loc.purlPlatform, err
}
