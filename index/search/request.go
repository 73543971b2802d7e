package search

import (
	"math"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/index/search/internal/english"
	"github.com/capbroker/capbroker/internal/rank"
)

// The worth of each way that a word of a request can meet a contract.
const (
	asWritten = 1.0
	asSynonym = 0.8
	// Anything below asSynonym only ranks.
	asSlip    = 0.6
	asRelated = 0.4
	asDenied  = 0.2

	genericWorth = 0.3
	// mostSlips bounds the spellings that an unknown word is compared with.
	mostSlips = 500
)

// wish is one term of a request.
type wish struct {
	english.Term
	readings []reading
	// worth is the most that it can add to a score.
	worth float64
}

// reading is a stem that can stand for a wish.
type reading struct {
	stem            string
	strength, worth float64
}

func (s *Searcher) wishes(request string) []wish {
	reader := english.NewReader()
	terms := reader.Read(request)
	sides := sidesOf(terms)
	var wishes []wish
	for _, term := range terms {
		if slices.ContainsFunc(wishes, func(w wish) bool { return w.Stem == term.Stem && w.Negated == term.Negated }) {
			continue
		}
		w := wish{Term: term}
		w.Side = sides[term.Stem]
		add := func(strength float64, negated bool, stems ...string) {
			for _, stem := range stems {
				w.readings = append(w.readings, reading{stem: key(stem, negated), strength: strength})
			}
		}
		same, related := reader.Synonyms(term.Stem)
		add(asWritten, term.Negated, term.Stem)
		add(asSynonym, term.Negated, same...)
		if term.Negated {
			add(asDenied, false, term.Stem)
		} else if add(asRelated, false, related...); len(w.readings) == 1 && !w.Generic && s.holders(term.Stem) == 0 {
			add(asSlip, false, s.slips(term.Stem)...)
		}
		s.weigh(&w)
		wishes = append(wishes, w)
	}
	return wishes
}

// weigh favours rare stems, but no synonym above the word that was written.
func (s *Searcher) weigh(w *wish) {
	most := math.Inf(1)
	for i := range w.readings {
		r := &w.readings[i]
		holders := s.holders(r.stem)
		if holders == 0 {
			continue
		}
		rarity := min(most, math.Log(1+float64(s.Len())/float64(holders)))
		if i == 0 {
			most = rarity
		}
		if r.worth = r.strength * rarity; w.Generic {
			r.worth *= genericWorth
		}
		w.worth = max(w.worth, r.worth)
	}
	w.readings = slices.DeleteFunc(w.readings, func(r reading) bool { return r.worth == 0 })
}

func (s *Searcher) holders(stem string) (count int) {
	for _, shelf := range s.shelves {
		count += shelf.File.Lookup(stem).Len()
	}
	return count
}

// slips are the known stems that an unknown one may be a misspelling or a part of.
func (s *Searcher) slips(stem string) []string {
	if len(stem) < 5 || strings.ContainsAny(stem, "0123456789") {
		return nil
	}
	var known []string
	for _, shelf := range s.shelves {
		limit := len(known) + mostSlips
		for term := range shelf.Terms(stem[:3]) {
			if known = append(known, term); len(known) == limit {
				break
			}
		}
	}
	return rank.Nearest(stem, known)
}
