package broker

import (
	"context"
	"math"
	"strings"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/index"
	"github.com/capbroker/capbroker/internal/rank"
	"github.com/capbroker/capbroker/observe"
)

// Inspection is a binding, and who signed its content.
type Inspection struct {
	*binder.Binding
	Provenance []observe.Provenance `json:"provenance,omitempty"`
	// Ability is set if the target is an ability's id. The binding fits its contract.
	Ability *Ability `json:"ability,omitempty"`
}

// Inspect pins a target and describes it, fetching no more than that needs.
func (b *Broker) Inspect(ctx context.Context, target Target) (*Inspection, error) {
	entry, err := b.aim(ctx, &target, nil)
	if err != nil {
		return nil, err
	}
	binding, err := b.describe(ctx, target, entry)
	if err != nil {
		return nil, err
	}
	target.Describe = true
	provenance, err := b.registry.Provenance(ctx, target, binding, false)
	if err != nil {
		return nil, err
	}
	inspection := &Inspection{Binding: binding, Provenance: provenance}
	if entry != nil {
		inspection.Ability = abilityOf(*entry)
	}
	return inspection, nil
}

// describe binds a target to be read, and holds it to its contract if it has one.
func (b *Broker) describe(ctx context.Context, target Target, entry *index.Entry) (*binder.Binding, error) {
	target.Describe = true
	binding, err := b.registry.Bind(ctx, target)
	if err == nil && entry != nil {
		err = entry.CheckBinding(binding)
	}
	return binding, b.concealError(Call{Target: target}, err)
}

// Mining is what an artifact offers to call.
type Mining struct {
	Locator           string `json:"locator"`
	ImmutableArtifact string `json:"immutableArtifact"`
	// Total counts the candidates that matched, before any limit.
	Total      int                `json:"total"`
	Candidates []binder.Candidate `json:"candidates"`
}

// Mine lists a target's functions and commands, best first, without running it.
// A query keeps and ranks those that match. A limit of 0 lists all.
func (b *Broker) Mine(ctx context.Context, target Target, query string, limit int) (*Mining, error) {
	if _, err := b.aim(ctx, &target, nil); err != nil {
		return nil, err
	}
	binding, candidates, err := b.registry.Mine(ctx, target)
	if err != nil {
		return nil, b.concealError(Call{Target: target}, err)
	}
	if query != "" {
		candidates = matching(query, candidates)
	}
	mining := &Mining{Locator: binding.Locator, ImmutableArtifact: binding.ImmutableArtifact, Total: len(candidates)}
	if limit > 0 {
		candidates = candidates[:min(limit, len(candidates))]
	}
	mining.Candidates = append([]binder.Candidate{}, candidates...)
	return mining, nil
}

func matching(query string, candidates []binder.Candidate) (best []binder.Candidate) {
	const internalWeight = 0.3
	documents := make([]rank.Document, len(candidates))
	for i, c := range candidates {
		documents[i] = rank.Document{Name: c.Symbol, Text: c.Module + " " + c.Doc}
		// What lies deeper in a package is less often what is wanted.
		documents[i].Weight = math.Pow(0.9, float64(strings.Count(c.Module, ".")))
		if !c.Public {
			documents[i].Weight *= internalWeight
		}
	}
	for _, match := range rank.Order(query, documents) {
		best = append(best, candidates[match.Index])
	}
	return best
}
