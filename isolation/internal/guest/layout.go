package guest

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

// Layout says where things go in the guest's tree. Its paths are absolute, with
// the image's symlinks resolved.
type Layout struct {
	root    string
	Volumes []string
	// Grants has outer ones first.
	Grants []Grant
	// InRoot and InScratch are the mount points to make, parents first. None is
	// ever made in a grant.
	InRoot, InScratch []Node
}

// Node is a file or folder of the guest.
type Node struct {
	Path string
	Dir  bool
}

// Grant is a mount and its place.
type Grant struct {
	authority.Mount
	Node
}

// NewLayout refuses a grant that has no place.
func NewLayout(job *isolation.Job) (*Layout, error) {
	l := &Layout{root: job.Root}
	for _, mount := range job.Mounts {
		info, err := os.Stat(mount.Host)
		if err != nil {
			return nil, err
		}
		g := Grant{mount, Node{l.resolve(mount.Guest), info.IsDir()}}
		if reserved(g.Path) {
			return nil, fault.New(fault.Usage, "cannot mount at %s: the sandbox needs %s", mount.Guest, g.Path).
				WithHint("choose another guest path, such as /data")
		}
		l.Grants = append(l.Grants, g)
	}
	slices.SortStableFunc(l.Grants, func(a, b Grant) int { return cmp.Compare(a.Path, b.Path) })

	for _, volume := range slices.Sorted(slices.Values(job.Workload.Volumes)) {
		at := Node{l.resolve(volume), true}
		if reserved(at.Path) || l.GrantOver(at.Path) != nil {
			continue
		}
		l.need(at)
		if !l.writable(at.Path) {
			l.Volumes = append(l.Volumes, at.Path)
		}
	}
	for i, g := range l.Grants {
		outer := grantOver(g.Path, l.Grants[:i])
		if outer == nil {
			l.need(g.Node)
		} else if !exists(outer.Host, Node{strings.TrimPrefix(g.Path, outer.Path), g.Dir}) {
			return nil, fault.New(fault.Usage, "cannot mount at %s: %s has nothing there to mount on", g.Guest, outer.Host).
				WithHint("create it there, or mount the two side by side")
		}
	}
	if at := l.resolve(job.Workload.WorkDir); !reserved(at) && l.GrantOver(at) == nil {
		l.need(Node{at, true})
	}
	return l, nil
}

// resolve follows the image's symlinks as the guest would.
func (l *Layout) resolve(at string) string {
	if at = path.Join("/", at); Within(at, "/tmp") || l.root == "" {
		return at
	}
	host, err := securejoin.SecureJoin(l.root, at)
	if err != nil {
		return "/"
	}
	return path.Join("/", strings.TrimPrefix(host, filepath.Clean(l.root)))
}

// need arranges for n to exist.
func (l *Layout) need(n Node) {
	switch {
	case l.writable(n.Path):
		l.InScratch = appendWithParents(l.InScratch, n)
	case !exists(l.root, n):
		l.InRoot = appendWithParents(l.InRoot, n)
	}
}

func (l *Layout) writable(at string) bool {
	return Within(at, "/tmp") || slices.ContainsFunc(l.Volumes, func(volume string) bool { return Within(at, volume) })
}

// GrantOver finds the innermost grant that covers a path, if any does.
func (l *Layout) GrantOver(at string) *Grant { return grantOver(at, l.Grants) }

func grantOver(at string, grants []Grant) *Grant {
	for i := range slices.Backward(grants) {
		if Within(at, grants[i].Path) {
			return &grants[i]
		}
	}
	return nil
}

func appendWithParents(nodes []Node, n Node) []Node {
	if n.Path == "/" || slices.Contains(nodes, n) {
		return nodes
	}
	return append(appendWithParents(nodes, Node{path.Dir(n.Path), true}), n)
}

// exists is false for a path that passes through a symlink.
func exists(root string, n Node) bool {
	host := filepath.Join(root, n.Path)
	resolved, _ := securejoin.SecureJoin(root, n.Path)
	info, err := os.Lstat(host)
	return err == nil && resolved == host && info.IsDir() == n.Dir
}

// InitFolder has a container's process 1.
const InitFolder = "/.cap"

// reserved places take no grant or volume, on any backend. In a container, one could
// stand in for the init, or for the cgroups that it reports on.
func reserved(at string) bool {
	return at == "/" || Within(at, "/proc") || Within(at, "/dev") || Within(at, "/sys") || Within(at, InitFolder)
}

// Supplied reports whether a path is the sandbox's to fill, whatever the image has there.
func Supplied(at string) bool { return reserved(at) || Within(at, "/tmp") }

// Within reports whether at is dir or lies beneath it.
func Within(at, dir string) bool { return strings.HasPrefix(at+"/", dir+"/") }

// ScratchFiles bounds the number of files in a tmpfs, whose size does not count inodes.
func ScratchFiles(size int64) int64 { return 1024 + size/1024 }
