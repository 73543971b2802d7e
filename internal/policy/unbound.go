package policy

import (
	"slices"

	"github.com/cedar-policy/cedar-go"
	"github.com/cedar-policy/cedar-go/x/exp/ast"
	"github.com/cedar-policy/cedar-go/x/exp/eval"
)

func unknown() cedar.Value { return eval.Variable("unbound") }

// about gives the rules as they apply to a call.
func (r *rules) about(call Call) *rules {
	return &rules{PolicyMap: r.PolicyMap, hopeful: call.Unbound}
}

// hope denies only what is denied however the unknown facts turn out.
func (r *rules) hope(entities cedar.EntityMap, request cedar.Request) verdict {
	env := eval.Env{Entities: entities, Principal: request.Principal, Action: request.Action, Resource: request.Resource, Context: request.Context}
	v, forbids := verdict{rules: []string{}}, []string{}
	for id, rule := range r.PolicyMap {
		tree, env := (*ast.Policy)(rule.AST()), env
		// An artifact's id is its digest.
		open := request.Resource.Type == "Artifact" && len(named(tree, "Artifact")) > 0
		if open {
			env.Resource = unknown()
		}
		rest, possible := eval.PartialPolicy(env, tree)
		certain := possible && !open && len(rest.Conditions) == 0
		switch {
		case tree.Effect == ast.EffectPermit && possible:
			v.allowed, v.certain, v.rules = true, v.certain || certain, append(v.rules, string(id))
		case tree.Effect == ast.EffectForbid && certain:
			forbids = append(forbids, string(id))
		}
	}
	if len(forbids) > 0 {
		v = verdict{rules: forbids}
	}
	slices.Sort(v.rules)
	return v
}
