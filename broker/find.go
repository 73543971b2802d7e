package broker

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/index/search"
)

// FindQuery asks which abilities do something.
type FindQuery struct {
	Text string `json:"text"`
	// Limit is the most matches to give. The default is DefaultMatches.
	Limit   int  `json:"limit,omitempty"`
	Offline bool `json:"offline,omitempty"`
	Refresh bool `json:"refresh,omitempty"`
}

// DefaultMatches is the default of FindQuery.Limit.
const DefaultMatches = 10

// Match is an ability that shares words with a request.
type Match struct {
	*Ability
	// Score compares the matches of one request only.
	Score   float64  `json:"score"`
	Reasons []string `json:"reasons"`
	// Doubts are why Need would not run it. A match without any may still have an equal.
	Doubts []string `json:"doubts"`
}

// Found is the matches, best first.
type Found struct {
	Matches []*Match `json:"matches"`
	// Problems say what was passed over. They are looked for only if no match is sure.
	Problems []string `json:"problems,omitempty"`
}

func matchOf(m search.Match) *Match {
	return &Match{abilityOf(m.Entry), math.Round(m.Score*100) / 100, m.Reasons, m.Doubts}
}

func (b *Broker) searcher(ctx context.Context, how Target) (*search.Searcher, error) {
	return search.Open(b.Catalog(ctx, how), b.store.CacheDir("search"))
}

// Find ranks the abilities. It binds and runs nothing.
func (b *Broker) Find(ctx context.Context, query FindQuery) (*Found, error) {
	if query.Limit < 0 {
		return nil, fault.New(fault.Usage, "the limit is negative")
	}
	searcher, err := b.searcher(ctx, Target{Offline: query.Offline, Refresh: query.Refresh})
	if err != nil {
		return nil, err
	}
	defer searcher.Close()
	matches, err := searcher.Find(query.Text, cmp.Or(query.Limit, DefaultMatches))
	if err != nil {
		return nil, err
	}
	found := &Found{Matches: make([]*Match, len(matches))}
	for i, m := range matches {
		found.Matches[i] = matchOf(m)
	}
	if !slices.ContainsFunc(matches, func(m search.Match) bool { return len(m.Doubts) == 0 }) {
		found.Problems = searcher.Problems()
	}
	return found, nil
}
