package search

import (
	"fmt"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/index"
)

const (
	// rival is the share of the best score from which another sure match makes a request ambiguous.
	rival = 0.8
	// mostRivals bounds the contracts that are read, and mostNear those that are reported.
	mostRivals, mostNear = 16, 5
)

// Choose finds the one ability that surely does what is asked. If there is none, it
// returns the nearest, each with its doubts. fits tells whether an ability can take
// the caller's input, which settles a tie and nothing else.
func (s *Searcher) Choose(request string, fits func(*index.Contract) bool) (chosen *Match, near []Match, err error) {
	ranked, err := s.rank(request, 0)
	if err != nil {
		return nil, nil, err
	}
	if ref := strings.TrimSpace(request); index.IsRef(ref) && len(strings.Fields(ref)) == 1 {
		return s.exactly(ref, ranked)
	}
	sure := slices.DeleteFunc(slices.Clone(ranked), func(c candidate) bool { return c.score < rival*ranked[0].score || len(c.doubts()) > 0 })
	rivals, err := s.matches(sure[:min(len(sure), mostRivals)])
	if err != nil {
		return nil, nil, err
	}
	if len(rivals) > 1 && len(sure) <= mostRivals {
		if fitting := slices.DeleteFunc(slices.Clone(rivals), func(m Match) bool { return !fits(m.Contract) }); len(fitting) > 0 {
			rivals = fitting
		}
	}
	switch len(rivals) {
	case 0:
		near, err = s.nearest(ranked, "another ability matches better")
		return nil, near, err
	case 1:
		// It must not stand in for a malformed ability that was meant to shadow it.
		if _, err := s.resolve(rivals[0].ID); err != nil {
			return nil, nil, err
		}
		return &rivals[0], nil, nil
	}
	for i := range rivals {
		rivals[i].Doubts = []string{fmt.Sprintf("%s fits as well", rivals[min(i, 1)^1].ID)}
	}
	return nil, rivals[:min(len(rivals), mostNear)], nil
}

// exactly takes an id as it is written, so that a slip runs nothing.
func (s *Searcher) exactly(ref string, ranked []candidate) (*Match, []Match, error) {
	entry, err := s.resolve(ref)
	switch {
	case err == nil:
		return &Match{Entry: entry, Reasons: []string{"its id"}, Doubts: []string{}}, nil, nil
	case !fault.Is(err, fault.NoSuchSymbol):
		return nil, nil, err
	}
	near, err := s.nearest(ranked, "it is not "+ref)
	return nil, near, err
}

// nearest gives the best of those that were not chosen, with a reason for any that has no doubt of its own.
func (s *Searcher) nearest(ranked []candidate, otherwise string) ([]Match, error) {
	near, err := s.matches(ranked[:min(len(ranked), mostNear)])
	for i := range near {
		if len(near[i].Doubts) == 0 {
			near[i].Doubts = []string{otherwise}
		}
	}
	return near, err
}

func (s *Searcher) resolve(ref string) (index.Entry, error) {
	return index.Catalog(func(yield func(index.Source, error) bool) {
		for _, shelf := range s.shelves {
			if !yield(shelf.Source, nil) {
				return
			}
		}
	}).Resolve(ref)
}
