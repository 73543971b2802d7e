package rank

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/kljensen/snowball/english"
)

// Document is one thing to find.
type Document struct {
	Name, Text string
	// Weight multiplies the score. Zero counts as 1.
	Weight float64
}

// Match is a document that fits a query. Scores compare within one result only.
type Match struct {
	Index int
	Score float64
}

const (
	nameWeight = 2.0  // a word in the name, against at most 1 in the text
	partWeight = 0.5  // a word that is only the start or end of another
	stopWeight = 0.15 // "to" tells to_json from from_json, and little else
	saturation = 1.2  // BM25's k1
	lengthBias = 0.5  // BM25's b
)

// term is one word of a query.
type term struct {
	word, stem string
	stop       bool
}

// hits is where a query's terms occur in one document.
type hits struct {
	name, text []float64 // by term: the best match in the name; the count in the text
	covered    float64   // the share of the name that the query accounts for
	length     int       // of the text, in words
}

// Order returns the documents that fit query, best first; ties keep the given
// order. A word counts for more in a name than in a text, and the rarer it is.
func Order(query string, docs []Document) []Match {
	stemmer := stems{}
	terms := parse(query, stemmer)
	found := make([]hits, len(docs))
	holders := make([]float64, len(terms))
	var meanLength float64
	for i, doc := range docs {
		found[i] = search(terms, doc, stemmer)
		meanLength += float64(found[i].length) / float64(len(docs))
		for t := range terms {
			if found[i].name[t] > 0 || found[i].text[t] > 0 {
				holders[t]++
			}
		}
	}
	rarity := make([]float64, len(terms))
	for t, n := range holders {
		rarity[t] = math.Log(1 + (float64(len(docs))+1)/(n+0.5))
	}

	var matches []Match
	for i, doc := range docs {
		if score := found[i].score(terms, rarity, max(meanLength, 1)); score > 0 {
			matches = append(matches, Match{i, score * cmp.Or(doc.Weight, 1)})
		}
	}
	slices.SortStableFunc(matches, func(a, b Match) int { return cmp.Compare(b.Score, a.Score) })
	return matches
}

func parse(query string, stemmer stems) []term {
	var terms []term
	seen := map[string]bool{}
	for _, word := range split(query) {
		if stem := stemmer.of(word); !seen[stem] {
			seen[stem] = true
			terms = append(terms, term{word, stem, english.IsStopWord(word)})
		}
	}
	// A query of nothing but stop words, such as "once", means them.
	if !slices.ContainsFunc(terms, func(t term) bool { return !t.stop }) {
		for i := range terms {
			terms[i].stop = false
		}
	}
	return terms
}

func search(terms []term, doc Document, stemmer stems) hits {
	h := hits{name: make([]float64, len(terms)), text: make([]float64, len(terms))}
	name := split(doc.Name)
	for _, word := range name {
		var best float64
		for t := range terms {
			fit := terms[t].fit(word, stemmer.of(word))
			if t > 0 && stemmer.of(terms[t-1].word+terms[t].word) == stemmer.of(word) {
				fit, h.name[t-1] = 1, 1
			}
			h.name[t], best = max(h.name[t], fit), max(best, fit)
		}
		h.covered += best / float64(len(name))
	}
	for _, word := range split(doc.Text) {
		h.length++
		stem := stemmer.of(word)
		for t := range terms {
			if terms[t].stem == stem {
				h.text[t]++
			}
		}
	}
	return h
}

// fit says how well t matches a word of a name. Names abbreviate ("eval") and
// run words together ("urlencode"), so a part counts for something.
func (t term) fit(word, stem string) float64 {
	switch {
	case t.word == word:
		return 1
	case t.stem == stem:
		return 0.9
	case t.stop || len(word) < minPart || len(t.stem) < minPart:
		return 0
	case strings.HasPrefix(word, t.stem), strings.HasSuffix(stem, t.stem), strings.HasPrefix(t.word, word):
		return partWeight
	}
	return 0
}

func (h hits) score(terms []term, rarity []float64, meanLength float64) float64 {
	damping := saturation * (1 - lengthBias + lengthBias*float64(h.length)/meanLength)
	var score float64
	matched := false
	for t, term := range terms {
		gain := rarity[t] * (nameWeight*h.name[t]*(1+h.covered)/2 + h.text[t]/(h.text[t]+damping))
		if term.stop {
			gain *= stopWeight
		} else if gain > 0 {
			matched = true
		}
		score += gain
	}
	if !matched {
		return 0
	}
	return score
}
