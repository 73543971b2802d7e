package search

import (
	"fmt"
	"strings"

	"github.com/capbroker/capbroker/index/search/internal/english"
)

// judgement is a close reading of one contract against a request.
type judgement struct {
	score   float64
	profile profile
	hits    []hit
}

// hit is how a wish is best met. Its zero reading means that it is not.
type hit struct {
	*wish
	reading
	at place
	// sure is every place of the word and its synonyms, and side is theirs.
	sure place
	side english.Side
}

func (h hit) points() float64 { return h.reading.worth * h.at.weight() }

func (h hit) reversed() bool {
	return h.Side == english.Source && h.side == english.Product || h.Side == english.Product && h.side == english.Source
}

func (h hit) agrees() bool {
	return h.Side == h.side && (h.Side == english.Source || h.Side == english.Product)
}

func judge(wishes []wish, p profile) judgement {
	j := judgement{profile: p, hits: make([]hit, len(wishes))}
	var met, wanted float64
	direction := 1.0
	for i := range wishes {
		h := &j.hits[i]
		h.wish = &wishes[i]
		for _, r := range h.readings {
			at, side := p.lookup(r.stem)
			if r.worth*at.weight() > h.points() {
				h.reading, h.at = r, at
			}
			if r.strength >= asSynonym {
				h.sure, h.side = h.sure|at, h.side|side
			}
		}
		j.score += h.points()
		met, wanted = met+h.reading.worth, wanted+h.wish.worth
		switch {
		case h.reversed():
			direction *= 0.6
		case h.agrees():
			direction *= 1.1
		}
	}
	if wanted > 0 {
		named := max(j.share(p.subject+p.action, asRelated), j.share(p.name, asRelated))
		j.score *= direction * (1 + met/wanted) / 2 * (1 + named) / 2
	}
	return j
}

// share is how much of a name the request has, by readings of at least this strength.
func (j judgement) share(name string, least float64) float64 {
	var had, all float64
	for stem := range strings.FieldsSeq(name) {
		var strongest float64
		for _, h := range j.hits {
			for _, r := range h.readings {
				if r.stem == stem && r.strength >= least {
					strongest = max(strongest, min(1, r.strength/asSynonym))
				}
			}
		}
		had, all = had+strongest, all+1
	}
	return had / max(all, 1)
}

func (j judgement) reasons() (reasons []string) {
	for _, h := range j.hits {
		switch {
		case h.at == 0:
		case h.strength == asWritten:
			reasons = append(reasons, fmt.Sprintf("%s in %s", h.Word, h.at))
		default:
			reasons = append(reasons, fmt.Sprintf("%s ~ %s in %s", h.Word, strings.TrimPrefix(h.stem, "!"), h.at))
		}
	}
	return reasons
}
