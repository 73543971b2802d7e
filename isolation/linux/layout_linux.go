package linux

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation"
)

// layout says where things go in the guest's tree. Its paths are absolute, with
// the image's symlinks resolved.
type layout struct {
	root    string
	volumes []string
	// grants has outer ones first.
	grants []grant
	// inRoot and inScratch are the mount points to make, parents first. None is
	// ever made in a grant.
	inRoot, inScratch []node
}

type node struct {
	path string
	dir  bool
}

type grant struct {
	authority.Mount
	node
}

func newLayout(job *isolation.Job) (*layout, error) {
	l := &layout{root: job.Root}
	for _, mount := range job.Mounts {
		info, err := os.Stat(mount.Host)
		if err != nil {
			return nil, err
		}
		g := grant{mount, node{l.resolve(mount.Guest), info.IsDir()}}
		if reserved(g.path) {
			return nil, fault.New(fault.Usage, "cannot mount at %s: the sandbox needs %s", mount.Guest, g.path).
				WithHint("choose another guest path, such as /data")
		}
		l.grants = append(l.grants, g)
	}
	slices.SortStableFunc(l.grants, func(a, b grant) int { return cmp.Compare(a.path, b.path) })

	for _, volume := range slices.Sorted(slices.Values(job.Workload.Volumes)) {
		at := node{l.resolve(volume), true}
		if reserved(at.path) || grantOver(at.path, l.grants) != nil {
			continue
		}
		l.need(at)
		if !l.writable(at.path) {
			l.volumes = append(l.volumes, at.path)
		}
	}
	for i, g := range l.grants {
		outer := grantOver(g.path, l.grants[:i])
		if outer == nil {
			l.need(g.node)
		} else if !exists(outer.Host, node{strings.TrimPrefix(g.path, outer.path), g.dir}) {
			return nil, fault.New(fault.Usage, "cannot mount at %s: %s has nothing there to mount on", g.Guest, outer.Host).
				WithHint("create it there, or mount the two side by side")
		}
	}
	if at := l.resolve(job.Workload.WorkDir); !reserved(at) && grantOver(at, l.grants) == nil {
		l.need(node{at, true})
	}
	return l, nil
}

// resolve follows the image's symlinks as the guest would.
func (l *layout) resolve(guest string) string {
	if guest = path.Join("/", guest); within(guest, "/tmp") {
		return guest
	}
	host, err := securejoin.SecureJoin(l.root, guest)
	if err != nil {
		return "/"
	}
	return path.Join("/", strings.TrimPrefix(host, filepath.Clean(l.root)))
}

// need arranges for n to exist.
func (l *layout) need(n node) {
	switch {
	case l.writable(n.path):
		l.inScratch = appendWithParents(l.inScratch, n)
	case !exists(l.root, n):
		l.inRoot = appendWithParents(l.inRoot, n)
	}
}

func (l *layout) writable(at string) bool {
	return within(at, "/tmp") || slices.ContainsFunc(l.volumes, func(volume string) bool { return within(at, volume) })
}

// grantOver finds the innermost grant that covers a path.
func grantOver(at string, grants []grant) *grant {
	for i := range slices.Backward(grants) {
		if within(at, grants[i].path) {
			return &grants[i]
		}
	}
	return nil
}

func appendWithParents(nodes []node, n node) []node {
	if n.path == "/" || slices.Contains(nodes, n) {
		return nodes
	}
	return append(appendWithParents(nodes, node{path.Dir(n.path), true}), n)
}

// exists is false for a path that passes through a symlink.
func exists(root string, n node) bool {
	host := filepath.Join(root, n.path)
	resolved, _ := securejoin.SecureJoin(root, n.path)
	info, err := os.Lstat(host)
	return err == nil && resolved == host && info.IsDir() == n.dir
}

func reserved(at string) bool { return at == "/" || within(at, "/proc") || within(at, "/dev") }

func within(at, dir string) bool { return strings.HasPrefix(at+"/", dir+"/") }
