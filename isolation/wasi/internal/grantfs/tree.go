package grantfs

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental/sysfs"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/home"
)

type grant struct {
	authority.Mount
	content
	// folder is nil if a file was granted.
	folder *os.Root
}

// tree is the guest's whole name space.
type tree []*grant

// Open makes a preopened folder of each granted folder, in order, and then of
// each folder that a granted file appears in.
func Open(mounts []authority.Mount) (wazero.FSConfig, error) {
	if err := checkNesting(mounts); err != nil {
		return nil, err
	}
	var grants tree
	var folders, parents []string
	for _, mount := range mounts {
		opened, err := openGrant(mount)
		if err != nil {
			return nil, fault.New(fault.Usage, "cannot grant %s: %w", mount.Guest, err)
		}
		grants = append(grants, opened)
		if opened.folder != nil {
			folders = append(folders, mount.Guest)
		} else {
			parents = append(parents, path.Dir(mount.Guest))
		}
	}
	config := wazero.NewFSConfig()
	for _, base := range append(folders, parents...) {
		config = config.(sysfs.FSConfig).WithSysFSMount(&view{grants: grants, base: base}, base)
	}
	return config, nil
}

// openGrant refuses a symlink that was swapped in after the grant was approved.
func openGrant(mount authority.Mount) (*grant, error) {
	info, err := os.Lstat(mount.Host)
	if err != nil {
		return nil, err
	}
	if info.IsDir() || info.Mode()&os.ModeSymlink != 0 {
		root, err := home.OpenExactly(mount.Host)
		return &grant{mount, root, root}, err
	}
	file, err := openLoneFile(mount.Host, info)
	return &grant{Mount: mount, content: file}, err
}

// checkNesting refuses a read-only grant that is meant to protect part of a
// writable one. Only a real mount could: the guest would go round it by a symlink.
func checkNesting(mounts []authority.Mount) error {
	for _, outer := range mounts {
		for _, inner := range mounts {
			rest, nested := beneath(outer.Guest, inner.Guest)
			if nested && outer.Writable && !inner.Writable && filepath.Join(outer.Host, rest) == inner.Host {
				return fault.New(fault.Unsupported, "a WASM guest cannot be kept from writing %s inside the writable %s", inner.Guest, outer.Guest).
					WithHint("grant the outer folder read-only, and add :rw to the parts that may change")
			}
		}
	}
	return nil
}

// beneath gives name relative to folder, which is "." for the folder itself.
func beneath(folder, name string) (string, bool) {
	if name == folder {
		return ".", true
	}
	return strings.CutPrefix(name, strings.TrimSuffix(folder, "/")+"/")
}

// place is where a guest's path leads.
type place struct {
	guest string
	// grant is the innermost one that holds the path, or nil.
	grant *grant
	// name is relative to the grant, which is itself ".".
	name string
}

func (t tree) locate(guest string) place {
	found := place{guest: guest}
	for _, g := range t {
		if rest, ok := beneath(g.Guest, guest); ok && (found.grant == nil || len(g.Guest) >= len(found.grant.Guest)) {
			found.grant, found.name = g, rest
		}
	}
	return found
}

// leadingToGrants lists the entries of a folder that are, or lead to, grants.
func (t tree) leadingToGrants(folder string) []string {
	var names []string
	for _, g := range t {
		if rest, ok := beneath(folder, g.Guest); ok && rest != "." {
			name, _, _ := strings.Cut(rest, "/")
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
