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
		scope := *tree
		scope.Conditions = nil
		_, inScope := eval.PartialPolicy(env, &scope)
		holds := truthOf(inScope)
		if open {
			holds = min(holds, maybe)
		}
		for _, condition := range tree.Conditions {
			if holds == never {
				break
			}
			body := weigh(env, condition.Body)
			if condition.Condition == ast.ConditionUnless {
				body = -body
			}
			holds = min(holds, body)
		}
		switch {
		case tree.Effect == ast.EffectPermit && holds != never:
			v.allowed, v.certain, v.rules = true, v.certain || holds == always, append(v.rules, string(id))
		case tree.Effect == ast.EffectForbid && holds == always:
			forbids = append(forbids, string(id))
		}
	}
	if len(forbids) > 0 {
		v = verdict{rules: forbids}
	}
	slices.Sort(v.rules)
	return v
}

// truth has three values, so that "and" is min, "or" is max and "not" is minus.
type truth int

const never, maybe, always truth = -1, 0, 1

func truthOf(holds bool) truth {
	if holds {
		return always
	}
	return never
}

// weigh goes further than Cedar's partial evaluation, which leaves "unknown && false" open.
func weigh(env eval.Env, node ast.IsNode) truth {
	switch node := node.(type) {
	case ast.NodeTypeAnd:
		return min(weigh(env, node.Left), weigh(env, node.Right))
	case ast.NodeTypeOr:
		return max(weigh(env, node.Left), weigh(env, node.Right))
	case ast.NodeTypeNot:
		return -weigh(env, node.Arg)
	}
	rest, possible := eval.PartialPolicy(env, ast.Permit().When(ast.NewNode(node)))
	if possible && len(rest.Conditions) > 0 {
		return maybe
	}
	return truthOf(possible)
}
