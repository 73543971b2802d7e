package files

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/home"
)

type grants []authority.Mount

type purpose int

const (
	reading purpose = iota
	editing
	creating
	removing
)

// over finds the innermost grant that covers a path.
func (g grants) over(at string, why purpose) (found authority.Mount, err error) {
	for _, mount := range g {
		if strings.HasPrefix(at+"/", mount.Guest+"/") && len(mount.Guest) > len(found.Guest) {
			found = mount
		}
	}
	switch {
	case found.Guest == "" || path.Clean(at) != at:
		return found, fault.New(fault.PolicyDenied, "it is not a clean path inside a mount")
	case why != reading && !found.Writable:
		return found, fault.New(fault.PolicyDenied, "its mount is read-only")
	}
	return found, nil
}

// parent opens the folder that holds a path. Where the path itself is the grant,
// that folder is not granted, and only the name that is returned may be touched.
func (g grants) parent(at string, why purpose) (folder *os.Root, name string, err error) {
	mount, err := g.over(at, why)
	if err != nil {
		return nil, "", err
	}
	if mount.Guest == at {
		folder, err = openExactly(path.Dir(mount.Host))
		return folder, path.Base(mount.Host), err
	}
	folder, err = g.folder(path.Dir(at), why)
	return folder, path.Base(at), err
}

// folder walks down from a grant one name at a time. os.Root alone would follow
// a link to another file of the grant, which policy may have forbidden.
func (g grants) folder(at string, why purpose) (*os.Root, error) {
	mount, err := g.over(at, why)
	if err != nil {
		return nil, err
	}
	folder, err := openExactly(mount.Host)
	for name := range strings.FieldsFuncSeq(strings.TrimPrefix(at, mount.Guest), func(r rune) bool { return r == '/' }) {
		if err != nil {
			break
		}
		if why == creating {
			err = folder.Mkdir(name, 0o777)
		}
		outer := folder
		if err == nil || errors.Is(err, fs.ErrExist) {
			folder, err = descend(outer, name)
		}
		outer.Close()
	}
	return folder, err
}

func descend(outer *os.Root, name string) (*os.Root, error) {
	seen, err := outer.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !seen.IsDir() {
		return nil, fault.New(fault.Unsupported, "%s is a link or a file, not a folder", name)
	}
	inner, err := outer.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	return home.Confirm(inner, seen)
}

// openExactly refuses a link that was swapped in after the grant was approved.
func openExactly(host string) (*os.Root, error) {
	if seen, err := os.Lstat(host); err == nil && !seen.IsDir() {
		return nil, fault.New(fault.Unsupported, "%s is not a folder", host)
	}
	return home.OpenExactly(host)
}

// classify gives the system's errors a code, as they are no fault of cap's.
func classify(err error) error {
	switch {
	case !fault.Is(err, fault.Internal):
		return err
	case errors.Is(err, fs.ErrNotExist):
		return fault.New(fault.NotFound, "%w", err)
	}
	return fault.New(fault.Unavailable, "%w", err)
}
