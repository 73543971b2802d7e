package broker

import (
	"context"
	"fmt"
	"slices"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/index"
	"github.com/capbroker/capbroker/index/compose"
	"github.com/capbroker/capbroker/index/gap"
)

// GapQuery describes an ability that may be missing.
type GapQuery struct {
	Text string `json:"text"`
	// Required is recorded. If it has a ceiling on effects or a schema, an ability that differs does not close the gap.
	Required gap.Required `json:"required,omitzero"`
	Offline  bool         `json:"offline,omitempty"`
	Refresh  bool         `json:"refresh,omitempty"`
}

// Gap searches for an ability, or a chain if the text has several steps, and specifies
// what is missing. If nothing is, the error is a fault.Conflict that names what does it.
func (b *Broker) Gap(ctx context.Context, query GapQuery) (*gap.Gap, error) {
	if err := query.Required.Check(); err != nil {
		return nil, err
	}
	intent := Intent{Text: query.Text, Call: Call{Target: Target{Offline: query.Offline, Refresh: query.Refresh}}}
	var alone, chained IntentResult
	var near, attempts []string
	found, err := b.choose(ctx, intent, []string{query.Text}, &alone)
	switch {
	case alone.Gap != nil:
		near = alone.Gap.Evidence.NativeCandidates
	case err != nil:
		return nil, err
	case shortfall(found[0], query.Required) == "":
		return nil, noGap(found[0].Ref(), "need")
	default:
		near = []string{found[0].Ref() + ": " + shortfall(found[0], query.Required)}
	}

	if parts, _ := compose.Split(query.Text); len(parts) > 1 {
		chain, err := b.chain(ctx, intent, &chained)
		switch {
		case chained.Gap != nil:
			attempts = chained.Gap.Evidence.CompositionAttempts
		case fault.Is(err, fault.Incompatible):
			attempts = []string{err.Error()}
		case err != nil:
			return nil, err
		case shortfall(chain.Contract, query.Required) == "":
			return nil, noGap(chain.Contract.Name, "compose-intent")
		default:
			attempts = []string{chain.Contract.Name + ": " + shortfall(chain.Contract, query.Required)}
		}
	}
	return gap.New(query.Text, query.Required, near, attempts), nil
}

func noGap(ability, command string) error {
	return fault.New(fault.Conflict, "there is no gap: %s does it", ability).WithHint("run it with `cap %s`, or say what more is wanted", command)
}

// shortfall says how a contract differs from what is required. It is empty if it does not.
func shortfall(c *index.Contract, required gap.Required) string {
	beyond := slices.DeleteFunc(slices.Clone(c.Effects), func(e authority.Effect) bool { return slices.Contains(required.EffectsCeiling, e) })
	if len(required.EffectsCeiling) > 0 && len(beyond) > 0 {
		return fmt.Sprintf("its effects %v are beyond the ceiling", beyond)
	}
	if why := compose.Contradiction(required.Input, c.Input); why != "" {
		return "its input differs: " + why
	}
	if why := compose.Contradiction(c.Output, required.Output); why != "" {
		return "its output differs: " + why
	}
	return ""
}

// GapBuild asks for a project that closes a gap.
type GapBuild struct {
	Gap *gap.Gap `json:"gap"`
	// Dir must be new or empty.
	Dir string `json:"dir"`
}

// BuildGap writes a Go project that builds to WASM, and whose tests fail until the ability is written.
func (*Broker) BuildGap(build GapBuild) (*gap.Project, error) {
	return build.Gap.WriteProject(build.Dir)
}
