package tree

import (
	"fmt"
	"maps"

	"github.com/capbroker/capbroker/examples/binders/npm/internal/manifest"
	"github.com/capbroker/capbroker/fault"
)

// Settle checks that every package has what it requires and fits the platform.
// It removes the optional ones that do not, and all that nothing loads. The
// notes say what a user should know of the result. unmet is the code of the
// error for a dependency that the tree simply lacks.
func (n *Node) Settle(platform manifest.Platform, unmet fault.Code) (notes []string, err error) {
	all := append(n.Installed(), n)
	unusable := map[*Node]error{}
	for _, node := range all {
		if misfit := platform.Misfit(node.Manifest); misfit != "" {
			unusable[node] = fault.New(fault.Unsupported, "%s %s", node, misfit).WithHint("choose another --runtime or --platform")
		} else if node.failure != nil {
			unusable[node] = node.failure
		}
	}
	for before := -1; before != len(unusable); {
		before = len(unusable)
		for _, node := range all {
			if unusable[node] == nil {
				if err := node.check(unusable, unmet); err != nil {
					unusable[node] = err
				}
			}
		}
	}
	if err := unusable[n]; err != nil {
		return nil, err
	}

	used := map[*Node]bool{n: true}
	for queue := []*Node{n}; len(queue) > 0; queue = queue[1:] {
		for _, d := range queue[0].needs() {
			loaded := queue[0].Loads(d.Name)
			switch {
			case loaded == nil:
			case d.Peer && d.Optional && loaded.parent.parent.Loads(d.Name) == nil:
				// By itself, an optional peer is worth keeping only to hide a wrong version further up.
			case unusable[loaded] != nil:
				if platform.Misfit(loaded.Manifest) == "" {
					notes = append(notes, fmt.Sprintf("left out an optional dependency of %s: %v", queue[0], unusable[loaded]))
				}
			case d.Optional && !platform.Supports(loaded.Manifest):
				notes = append(notes, fmt.Sprintf("left out the optional %s, which is for Node %.80q", loaded, loaded.Engine))
			case !used[loaded]:
				used[loaded], queue = true, append(queue, loaded)
			}
			if d.Peer && loaded != nil && unusable[loaded] == nil && !loaded.meets(d) {
				notes = append(notes, fmt.Sprintf("%s wants the peer %s at %.80q, and gets %s", queue[0], d.Name, d.Spec, loaded))
			}
		}
	}
	if len(used)-1 > MaxPackages {
		return nil, tooMany()
	}
	for _, node := range all {
		maps.DeleteFunc(node.children, func(_ string, child *Node) bool { return !used[child] })
	}
	return notes, nil
}

// check says why n cannot work, given the packages that are known not to.
func (n *Node) check(unusable map[*Node]error, unmet fault.Code) error {
	for _, d := range n.needs() {
		loaded := n.Loads(d.Name)
		cause := unusable[loaded]
		if cause == nil && !loaded.meets(d) && (loaded == nil || !d.Peer) {
			if _, cause = manifest.ParseSpec(d.Name, d.Spec); cause == nil {
				cause = fault.New(unmet, "nothing that is installed is %s@%.80s", d.Name, d.Spec)
			}
		}
		switch {
		case cause == nil || d.Optional:
		case n.parent == nil:
			return cause
		default:
			return fmt.Errorf("%s -> %w", n, cause)
		}
	}
	return nil
}
