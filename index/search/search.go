package search

import (
	"cmp"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/index"
)

const (
	// MostRequestBytes bounds a request.
	MostRequestBytes = 2000
	// leastPool is how many of the best by their terms alone are then read closely.
	leastPool = 128
)

// Searcher is a catalog as it was when it was opened.
type Searcher struct{ shelves []*shelf }

// Open indexes each source that has changed, and keeps its terms in the folder cache.
func Open(catalog index.Catalog, cache string) (*Searcher, error) {
	s := new(Searcher)
	for source, err := range catalog {
		var opened *shelf
		if err == nil {
			opened, err = openShelf(source, cache)
		}
		if err != nil {
			s.Close()
			return nil, err
		}
		s.shelves = append(s.shelves, opened)
	}
	return s, nil
}

// Close releases the Searcher. Its matches stay valid.
func (s *Searcher) Close() {
	for _, shelf := range s.shelves {
		shelf.close()
	}
}

// Len counts the abilities, shadowed ones included.
func (s *Searcher) Len() (count int) {
	for _, shelf := range s.shelves {
		count += shelf.Len()
	}
	return count
}

// Problems are what the sources passed over. Finding them reads every folder.
func (s *Searcher) Problems() (problems []string) {
	for _, shelf := range s.shelves {
		for _, problem := range shelf.Problems() {
			problems = append(problems, problem.Error())
		}
	}
	return problems
}

// Match is an ability that shares terms with a request.
type Match struct {
	index.Entry
	// Score compares matches of one request only.
	Score float64
	// Reasons say which words of the request were found, and where.
	Reasons []string
	// Doubts are why it must not be run for the request. There are none for a sure match.
	Doubts []string
}

type candidate struct {
	shelf, doc int
	judgement
}

func best(a, b candidate) int {
	return cmp.Or(cmp.Compare(b.score, a.score), a.shelf-b.shelf, a.doc-b.doc)
}

// Find returns at most limit matches, best first. Of equals, the earlier source
// and then the lesser id is first.
func (s *Searcher) Find(request string, limit int) ([]Match, error) {
	ranked, err := s.rank(request, limit)
	if err != nil {
		return nil, err
	}
	return s.matches(ranked[:min(limit, len(ranked))])
}

func (s *Searcher) rank(request string, limit int) ([]candidate, error) {
	switch request = strings.TrimSpace(request); {
	case request == "":
		return nil, fault.New(fault.Usage, "the request is empty").WithHint(`say what you want done, as in "convert YAML to JSON"`)
	case len(request) > MostRequestBytes:
		return nil, fault.New(fault.TooLarge, "the request is over %d bytes", MostRequestBytes).WithHint("say only what you want done, and give the data with --input")
	}
	wishes := s.wishes(request)
	pool := s.gather(wishes, max(leastPool, min(limit, s.Len())))
	for i := range pool {
		c := &pool[i]
		c.judgement = judge(wishes, parseProfile(s.shelves[c.shelf].Record(c.doc)))
		if s.shelves[c.shelf].ID(c.doc) == request {
			c.score *= 2
		}
	}
	slices.SortFunc(pool, best)
	return pool, nil
}

// gather adds up the postings of the wishes, and keeps the best contracts that no earlier source shadows.
func (s *Searcher) gather(wishes []wish, size int) (pool []candidate) {
	var floor float64
	trim := func() {
		if slices.SortFunc(pool, best); len(pool) >= size {
			pool, floor = pool[:size], pool[size-1].score
		}
	}
	for i, shelf := range s.shelves {
		for doc, tally := range shelf.tally(wishes) {
			if float64(tally.sum) <= floor || s.shadowed(i, doc) {
				continue
			}
			if pool = append(pool, candidate{i, doc, judgement{score: float64(tally.sum)}}); len(pool) == 2*size {
				trim()
			}
		}
	}
	trim()
	return pool
}

func (s *Searcher) shadowed(at, doc int) bool {
	return slices.ContainsFunc(s.shelves[:at], func(earlier *shelf) bool { return earlier.Has(s.shelves[at].ID(doc)) })
}

// tally is a contract's score. Only a wish's best reading counts, so last is what the latest wish has added.
type tally struct {
	sum        uint16
	wish, last uint8
}

func (s *shelf) tally(wishes []wish) []tally {
	var most float64
	for _, w := range wishes {
		most = max(most, w.worth)
	}
	tallies := make([]tally, s.Len())
	// A sum of this many bytes fits.
	for number, w := range wishes[:min(len(wishes), 256)] {
		for _, r := range w.readings {
			list, scale := s.File.Lookup(r.stem), uint32(256*r.worth/most)
			for i := range list.Len() {
				doc, weight := list.At(i)
				if doc >= len(tallies) {
					break
				}
				t, points := &tallies[doc], uint8((uint32(weight)*scale+255)>>8)
				had := t.last
				if t.wish != uint8(number) {
					had = 0
				}
				points = max(points, had)
				*t = tally{t.sum + uint16(points-had), uint8(number), points}
			}
		}
	}
	return tallies
}

func (s *Searcher) matches(candidates []candidate) ([]Match, error) {
	matches := make([]Match, 0, len(candidates))
	for _, c := range candidates {
		shelf := s.shelves[c.shelf]
		versions, err := shelf.Source.Lookup(shelf.ID(c.doc))
		if err != nil {
			return nil, err
		}
		if len(versions) > 0 {
			matches = append(matches, Match{slices.MinFunc(versions, index.Newest), c.score, c.reasons(), c.doubts()})
		}
	}
	return matches, nil
}
