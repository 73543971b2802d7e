package policy

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/x/exp/ast"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/workload"
)

const (
	binaryKind = "Binary"
	theBinary  = "the binary "
)

// Reach is what of this machine an actor's workflow can have, approval aside. It
// covers what rules spell out. A root is a path, or a pattern with * for any text.
type Reach struct {
	AllowedBinaries []string `json:"allowed_binaries"`
	ReadRoots       []string `json:"read_roots"`
	WriteRoots      []string `json:"write_roots"`
	// DeniedPaths are those that rules mention and do not let the actor read.
	DeniedPaths []string `json:"denied_paths"`
}

// Reach tries each binary and path that the rules mention, and the project's
// folder. Each path is tried as the one grant of the call given.
func (p *Policy) Reach(actor Actor, call Call) (Reach, error) {
	return remembered(p, func(r *rules) Reach { return r.reach(actor, call) }, "reach", actor, call)
}

func (r *rules) reach(actor Actor, call Call) Reach {
	binaries, paths := []string{}, []string{call.Project, call.Project + "/*"}
	for _, rule := range r.PolicyMap {
		tree := (*ast.Policy)(rule.AST())
		binaries, paths = append(binaries, named(tree, binaryKind)...), slices.Concat(paths, named(tree, "Mount"), pathsIn(tree))
	}
	slices.Sort(binaries)
	slices.Sort(paths)
	reach := Reach{ReadRoots: []string{}, WriteRoots: []string{}, DeniedPaths: []string{}}
	reach.AllowedBinaries = slices.DeleteFunc(slices.Compact(binaries), func(name string) bool {
		return r.bind(actor, Source{workload.Origin{Kind: workload.FromFile, Name: name}, BinaryScheme}).Answer() == Deny
	})
	for _, pattern := range slices.Compact(paths) {
		allows := func(writable bool) bool {
			sample := strings.ReplaceAll(pattern, "*", "_")
			call.Grants.Mounts = []authority.Mount{{Host: sample, Guest: sample, Writable: writable}}
			call.Effects = slices.Sorted(slices.Values(call.Grants.Effects()))
			return r.run(actor, call).Answer() != Deny
		}
		if allows(false) {
			reach.ReadRoots = append(reach.ReadRoots, pattern)
		} else {
			reach.DeniedPaths = append(reach.DeniedPaths, pattern)
		}
		if allows(true) {
			reach.WriteRoots = append(reach.WriteRoots, pattern)
		}
	}
	return reach
}

// named lists the ids of the entities of one type that a rule spells out.
func named(rule *ast.Policy, kind cedar.EntityType) (ids []string) {
	add := func(value cedar.Value) {
		if entity, ok := value.(cedar.EntityUID); ok && entity.Type == kind {
			ids = append(ids, string(entity.ID))
		}
	}
	switch scope := rule.Resource.(type) {
	case ast.ScopeTypeEq:
		add(scope.Entity)
	case ast.ScopeTypeIn:
		add(scope.Entity)
	case ast.ScopeTypeIsIn:
		add(scope.Entity)
	}
	for _, node := range nodes(rule) {
		if literal, ok := node.(ast.NodeValue); ok {
			add(literal.Value)
		}
	}
	return ids
}

// pathsIn lists the absolute paths and the patterns in a rule that reads a mount's path.
func pathsIn(rule *ast.Policy) (paths []string) {
	if !slices.Contains(attributes(rule), "path") {
		return nil
	}
	for _, node := range nodes(rule) {
		switch node := node.(type) {
		case ast.NodeValue:
			if text, ok := node.Value.(cedar.String); ok && strings.HasPrefix(string(text), "/") {
				paths = append(paths, string(text))
			}
		case ast.NodeTypeLike:
			access, _ := node.Arg.(ast.NodeTypeAccess)
			if pattern, err := strconv.Unquote(string(node.Value.MarshalCedar())); err == nil && access.Value == "path" {
				paths = append(paths, pattern)
			}
		}
	}
	return paths
}
