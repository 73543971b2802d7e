package broker

import (
	"cmp"
	"context"
	"math"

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

func matchOf(m search.Match) *Match {
	return &Match{abilityOf(m.Entry), math.Round(m.Score*100) / 100, m.Reasons, m.Doubts}
}

func (b *Broker) searcher(ctx context.Context, how Target) (*search.Searcher, error) {
	return search.Open(b.Catalog(ctx, how), b.store.CacheDir("search"))
}

// Find ranks the abilities, best first. It binds and runs nothing.
func (b *Broker) Find(ctx context.Context, query FindQuery) ([]*Match, error) {
	if query.Limit < 0 {
		return nil, fault.New(fault.Usage, "the limit is negative")
	}
	searcher, err := b.searcher(ctx, Target{Offline: query.Offline, Refresh: query.Refresh})
	if err != nil {
		return nil, err
	}
	defer searcher.Close()
	found, err := searcher.Find(query.Text, cmp.Or(query.Limit, DefaultMatches))
	matches := make([]*Match, len(found))
	for i, m := range found {
		matches[i] = matchOf(m)
	}
	return matches, err
}
