package rootfs

import (
	"context"
	"io/fs"
	"path"
	"strings"

	"github.com/capbroker/capbroker/internal/store"
)

// A node is a name in the model of a root.
type node struct {
	*change         // that made it; hard links share one
	from     folder // the layer that holds its body
	parent   *node
	children map[string]*node // of a folder
	pathSize int
	// touched is the last layer that had it, or anything in it.
	touched int
	// pruned is the last layer that removed what lower ones had in it.
	pruned int
}

func (n *node) isFolder() bool  { return n != nil && n.children != nil }
func (n *node) isSymlink() bool { return n != nil && n.Mode&fs.ModeSymlink != 0 }

func plainFolder() *change { return &change{Entry: store.Entry{Mode: fs.ModeDir | 0o755}} }

// A model is a root in memory.
type model struct {
	root  *node
	layer int // counted from 1
	// laidOver is set while the layers of a workload go over its image. Their
	// folders give way to those that are there, and to symlinks to them, as with
	// Docker's COPY. Those of the image replace a lower symlink, as in overlayfs.
	laidOver bool
	left     limits
}

func newModel(l limits) *model {
	root := &node{change: plainFolder(), children: map[string]*node{}}
	root.parent = root
	return &model{root: root, left: l}
}

// apply replays one layer, whose bodies are in from.
func (m *model) apply(ctx context.Context, from folder, changes []change, laidOver bool) error {
	m.layer, m.laidOver = m.layer+1, laidOver
	for i := range changes {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if err := m.applyOne(from, &changes[i]); err != nil {
			return err
		}
	}
	return nil
}

func (m *model) applyOne(from folder, c *change) error {
	if err := m.left.admit(1, len(c.Target)); err != nil {
		return err
	}
	if c.Action == opaque {
		dir, err := m.makeFolders(c.Path)
		if err == nil {
			m.prune(dir)
		}
		return err
	}
	if c.Path == "" { // as in Docker, no layer changes the root itself
		return nil
	}
	dirPath, name := path.Split(c.Path)
	dir, err := m.makeFolders(dirPath)
	if err != nil {
		return err
	}
	old := dir.children[name]
	switch {
	case c.Action == whiteout:
		m.removeLower(dir, name)
		return nil
	case c.Action == hardLink:
		target := m.find(c.Target, false)
		if target == nil || target.isFolder() {
			return malformed("%q is a hard link to %q, which is no file", c.Path, c.Target)
		}
		c, from = target.change, target.from
	case c.Mode.IsDir() && old.isFolder():
		if old.touched = m.layer; !m.laidOver {
			old.change = c
		}
		return nil
	case c.Mode.IsDir() && m.laidOver && old.isSymlink() && m.find(c.Path, true).isFolder():
		return nil
	}
	_, err = m.put(dir, name, c, from)
	return err
}

// put replaces whatever has this name.
func (m *model) put(dir *node, name string, c *change, from folder) (*node, error) {
	n := &node{change: c, from: from, parent: dir, pathSize: dir.pathSize + 1 + len(name), touched: m.layer}
	if len(name) > maxNameBytes || n.pathSize > 1+maxPathBytes {
		return nil, tooLarge("the name %.80q, or the path to it, is too long", name)
	}
	if c.Mode.IsDir() && c.Action == create {
		n.children = map[string]*node{}
	}
	dir.children[name] = n
	return n, m.left.admit(0, n.pathSize)
}

// removeLower spares what the current layer has, wherever in it the whiteout is.
func (m *model) removeLower(dir *node, name string) {
	switch n := dir.children[name]; {
	case n == nil:
	case n.touched < m.layer:
		delete(dir.children, name)
	default:
		m.prune(n)
	}
}

func (m *model) prune(dir *node) {
	if dir.pruned < m.layer {
		dir.pruned = m.layer
		for name := range dir.children {
			m.removeLower(dir, name)
		}
	}
}

// makeFolders resolves the path of a folder, and makes what is missing of it.
// What a lower layer has in the way is replaced.
func (m *model) makeFolders(name string) (*node, error) {
	follow := func(link *node, _ bool) bool { return m.laidOver || link.touched == m.layer }
	return m.walk(name, follow, func(dir *node, step string, _ bool) (*node, error) {
		switch n := dir.children[step]; {
		case n.isFolder():
			n.touched = m.layer
			return n, nil
		case n != nil && n.touched == m.layer:
			return nil, malformed("%q is a file, but %q needs it to be a folder", step, name)
		}
		if err := m.left.admit(1, 0); err != nil {
			return nil, err
		}
		return m.put(dir, step, plainFolder(), folder{})
	})
}

// find gives nil for a path that leads nowhere.
func (m *model) find(name string, followLast bool) *node {
	follow := func(_ *node, last bool) bool { return followLast || !last }
	n, _ := m.walk(name, follow, func(dir *node, step string, last bool) (*node, error) {
		if n := dir.children[step]; n.isFolder() || last && n != nil {
			return n, nil
		}
		return nil, fs.ErrNotExist
	})
	return n
}

// walk resolves a path as the guest's kernel would. It calls enter for every step
// but the symlinks that it is told to follow.
func (m *model) walk(name string, follow func(link *node, last bool) bool,
	enter func(dir *node, step string, last bool) (*node, error),
) (at *node, err error) {
	at = m.root
	for rest, followed := name, 0; rest != ""; {
		var step string
		step, rest, _ = strings.Cut(rest, "/")
		if m.left.steps--; m.left.steps < 0 {
			return nil, tooLarge("its paths take too many steps to resolve")
		}
		switch n := at.children[step]; {
		case step == "" || step == ".":
		case step == "..":
			at = at.parent
		case n.isSymlink() && follow(n, rest == ""):
			if followed++; followed > maxSymlinks {
				return nil, malformed("%q leads through too many symlinks", name)
			}
			if rest = strings.TrimSuffix(n.Target+"/"+rest, "/"); path.IsAbs(n.Target) {
				at = m.root
			}
		default:
			if at, err = enter(at, step, rest == ""); err != nil {
				return nil, err
			}
		}
	}
	return at, nil
}

// addEssentials gives the root what every sandbox relies on.
func (m *model) addEssentials() error {
	m.layer, m.laidOver = m.layer+1, true
	for name, mode := range map[string]fs.FileMode{"proc": 0o555, "dev": 0o755, "tmp": fs.ModeSticky | 0o777} {
		if !m.root.children[name].isFolder() {
			if _, err := m.put(m.root, name, &change{Entry: store.Entry{Mode: fs.ModeDir | mode}}, folder{}); err != nil {
				return err
			}
		}
	}
	if hosts := m.find("etc/hosts", true); hosts != nil && hosts.Size > 0 {
		return nil
	}
	etc, err := m.makeFolders("etc")
	if err != nil {
		return err
	}
	_, err = m.put(etc, "hosts", &change{Entry: store.Entry{Mode: 0o644}, text: defaultHosts}, folder{})
	return err
}

const defaultHosts = "127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n"
