package tree

import (
	"slices"

	"github.com/capbroker/capbroker/examples/binders/npm/internal/manifest"
	"github.com/capbroker/capbroker/fault"
)

// verdict is what a folder can do for a dependency.
type verdict int

const (
	conflict verdict = iota
	keep             // what it holds will do
	install          // it can take the new release, in place of any that it holds
)

// place installs a group's release for u in the highest folder that can take
// it and its peers, and then those peers.
func (r *resolver) place(u use, group peerGroup) error {
	candidate := group[u.Name]
	if candidate.failure != nil {
		u.from.adopt(&Node{Manifest: candidate.Manifest, Folder: u.Name, failure: candidate.failure})
		return nil
	}
	lowest := home(u.from, u.Name)
	target, outcome := lowest, conflict
	for folder := lowest; ; folder = home(folder.parent, u.Name) {
		answer := r.judge(folder, lowest, u, group, map[string]bool{})
		if answer == conflict {
			break
		}
		if target, outcome = folder, answer; folder.parent == nil {
			break
		}
	}
	if outcome == conflict { // its peers cannot all be met, which Settle reports
		outcome = r.judgeAlone(lowest, lowest, u, candidate)
	}
	if outcome != install {
		r.conflicted[u] = outcome == conflict || !u.from.Loads(u.Name).meets(u.Dependency)
		return nil
	}
	if r.placements++; r.placements > maxPlacements {
		return tooMany()
	}
	if target.depth() >= maxDepth {
		return fault.New(fault.Unsupported, "%s would be nested over %d deep, as in a cycle of conflicting versions", candidate, maxDepth)
	}
	placed := r.install(target, candidate)
	for _, peer := range placed.needs() {
		if next := (use{placed, peer}); peer.Peer && group[peer.Name].meets(peer) && r.lacks(next) {
			if err := r.place(next, group); err != nil {
				return err
			}
		}
	}
	return nil
}

// home is the lowest folder that may hold a name for n. A package never holds its own peer.
func home(n *Node, name string) *Node {
	for ; n.parent != nil; n = n.parent {
		if d, _ := n.Dependency(name); !d.Peer {
			break
		}
	}
	return n
}

// judge asks a folder to take a release together with its peers.
func (r *resolver) judge(folder, lowest *Node, u use, group peerGroup, asked map[string]bool) verdict {
	asked[u.Name] = true
	candidate := group[u.Name]
	answer := r.judgeAlone(folder, lowest, u, candidate)
	if answer != install {
		return answer
	}
	for _, peer := range candidate.needs() {
		if !peer.Peer || asked[peer.Name] || !group[peer.Name].meets(peer) {
			continue
		}
		if r.judge(home(folder, peer.Name), home(lowest, peer.Name), use{u.from, peer}, group, asked) == conflict {
			if folder.children[u.Name].meets(u.Dependency) {
				return keep
			}
			return conflict
		}
	}
	return install
}

func (r *resolver) judgeAlone(folder, lowest *Node, u use, candidate *Node) verdict {
	if slices.Contains(folder.Bundled, u.Name) { // its own copy hides any above
		return conflict
	}
	current := folder.children[u.Name]
	broken := r.brokenBy(folder, candidate)
	if current == nil {
		own, depends := folder.Dependency(u.Name)
		if folder != u.from && (len(broken) > 0 && (folder != lowest || !canNest(broken, folder)) || depends && !candidate.meets(own)) {
			return conflict
		}
		return install
	}
	harmless := len(broken) == 0 && current.Name == candidate.Name && current.failure == nil
	switch {
	case harmless && manifest.Compare(candidate.Version, current.Version) > 0:
		return install
	case current.meets(u.Dependency):
		return keep
	case harmless && u.Peer, folder == lowest && (!u.Peer || canNest(broken, folder)):
		return install
	}
	return conflict
}

// brokenBy lists the uses that are met now, and would not be if folder held candidate.
func (r *resolver) brokenBy(folder, candidate *Node) (broken []use) {
	current := folder.Loads(candidate.Folder)
	for _, u := range r.usesOf(current) {
		if u.from.within(folder) && current.meets(u.Dependency) && !candidate.meets(u.Dependency) {
			broken = append(broken, u)
		}
	}
	return broken
}

// canNest reports whether each use could have its own copy beneath folder.
func canNest(uses []use, folder *Node) bool {
	return !slices.ContainsFunc(uses, func(u use) bool { return folder.within(home(u.from, u.Name)) })
}

func (r *resolver) usesOf(n *Node) (uses []use) {
	if n == nil {
		return nil
	}
	for _, user := range r.users[n.Folder] {
		if user.within(r.top) && user.Loads(n.Folder) == n {
			d, _ := user.Dependency(n.Folder)
			uses = append(uses, use{user, d})
		}
	}
	return uses
}

func (r *resolver) install(folder, candidate *Node) *Node {
	placed := &Node{Manifest: candidate.Manifest, Folder: candidate.Folder}
	if replaced := folder.children[placed.Folder]; replaced != nil {
		for _, child := range replaced.children {
			placed.adopt(child)
		}
	}
	r.enrol(folder.adopt(placed))
	for _, user := range r.users[placed.Folder] {
		if nested := user.Loads(placed.Folder); user.within(folder) && nested != placed && r.isRedundant(nested) {
			delete(nested.parent.children, nested.Folder)
		}
	}
	for _, u := range r.usesOf(placed) {
		if !placed.meets(u.Dependency) {
			r.queue = append(r.queue, u.from)
		}
	}
	return placed
}

// isRedundant reports whether a copy further up, and no older, serves all who load n.
func (r *resolver) isRedundant(n *Node) bool {
	above := n.parent.parent.Loads(n.Folder)
	return above != nil && n.failure == nil && manifest.Compare(above.Version, n.Version) >= 0 &&
		!slices.ContainsFunc(r.usesOf(n), func(u use) bool { return !above.meets(u.Dependency) })
}
