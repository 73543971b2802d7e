package tree

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/examples/binders/npm/internal/manifest"
	"github.com/capbroker/capbroker/fault"
)

// MaxPackages leaves room for a runtime among the 2,000 layers of a root.
const MaxPackages = 1900

// Node is a release in a folder. The top of a tree is a project that requires only the artifact.
type Node struct {
	*manifest.Manifest
	// Folder is the name that it is loaded by.
	Folder string

	parent   *Node
	children map[string]*Node
	// failure is why no release could be found for the folder.
	failure error
}

// New makes the tree of a project that requires one package, with nothing installed.
func New(artifact manifest.Spec) *Node {
	return &Node{Manifest: &manifest.Manifest{Dependencies: []manifest.Dependency{{Name: artifact.Package, Spec: artifact.Text}}}}
}

// Path is relative to the project, as "node_modules/a/node_modules/b".
func (n *Node) Path() string {
	if n.parent == nil {
		return ""
	}
	return path.Join(n.parent.Path(), "node_modules", n.Folder)
}

// Insert puts a release at a path, whose parent must be there already.
func (n *Node) Insert(at string, release *manifest.Manifest) (*Node, error) {
	folders := strings.Split("/"+at, "/node_modules/")
	last := len(folders) - 1
	for i := 1; i < last && n != nil; i++ {
		n = n.children[folders[i]]
	}
	if n == nil || last == 0 || folders[0] != "" || !manifest.IsName(folders[last]) || n.children[folders[last]] != nil {
		return nil, fault.New(fault.NotLocked, "%s cannot be installed at %.200q", release, at)
	}
	return n.adopt(&Node{Manifest: release, Folder: folders[last]}), nil
}

func (n *Node) adopt(child *Node) *Node {
	if n.children == nil {
		n.children = map[string]*Node{}
	}
	child.parent, n.children[child.Folder] = n, child
	return child
}

// Installed lists everything beneath n, each parent before its children.
func (n *Node) Installed() (all []*Node) {
	for _, folder := range slices.Sorted(maps.Keys(n.children)) {
		all = append(append(all, n.children[folder]), n.children[folder].Installed()...)
	}
	return all
}

// Loads finds what Node would give n for a name.
func (n *Node) Loads(name string) *Node {
	for ; n != nil; n = n.parent {
		if child := n.children[name]; child != nil {
			return child
		}
	}
	return nil
}

// within reports whether n is ancestor itself, or is still installed beneath it.
func (n *Node) within(ancestor *Node) bool {
	for n != ancestor && n.parent != nil && n.parent.children[n.Folder] == n {
		n = n.parent
	}
	return n == ancestor
}

func (n *Node) depth() int {
	if n.parent == nil {
		return 0
	}
	return n.parent.depth() + 1
}

// needs lists the dependencies that do not come in n's own tarball.
func (n *Node) needs() []manifest.Dependency {
	return slices.DeleteFunc(slices.Clone(n.Dependencies), func(d manifest.Dependency) bool { return slices.Contains(n.Bundled, d.Name) })
}

// meets reports whether n, which may be nil, will do for a dependency.
func (n *Node) meets(d manifest.Dependency) bool {
	if n == nil || n.failure != nil {
		return false
	}
	spec, err := manifest.ParseSpec(d.Name, d.Spec)
	return err == nil && spec.Allows(n.Manifest)
}

// collate sorts names as npm does, with punctuation before digits and without regard to case.
func collate(a, b string) int {
	key := func(name string) string {
		return strings.Map(func(r rune) rune {
			if rank := strings.IndexRune("_-.@/", r); rank >= 0 {
				return rune(rank)
			}
			return r
		}, strings.ToLower(name))
	}
	return strings.Compare(key(a), key(b))
}
