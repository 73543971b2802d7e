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
	nameWeight   = 1.0  // a word in a name, against at most 1 in the text
	wholeWeight  = 2.0  // added when the query has every word of the name
	memberWeight = 0.85 // Class.method is a longer way than a plain name
	partWeight   = 0.5  // a word that is only the start or end of another
	stopWeight   = 0.15 // "to" tells to_json from from_json, and little else
	ownerWeight  = 0.5  // a word before the last dot of a name, as in Class.method
	phraseWeight = 0.5  // two words that are neighbours in the query and in the text

	// A text's opening says what it is about; the rest is detail and examples.
	openingWords = 16
	detailWeight = 0.25
)

// term is one word of a query.
type term struct {
	word, stem string
	stop       bool
}

// hits is how strongly each term of a query occurs in one document, from 0 to 1.
type hits struct {
	name, text, phrase []float64
	covered            float64 // the share of the name that the query accounts for
	member             bool    // whether the name has a dot
}

// Order returns the documents that fit query, best first; ties keep the given
// order. A word counts for more in a name than in a text, and the rarer it is.
func Order(query string, docs []Document) []Match {
	stemmer := Stems{}
	terms := parse(query, stemmer)
	found := make([]hits, len(docs))
	holders := make([]float64, len(terms))
	for i, doc := range docs {
		found[i] = search(terms, doc, stemmer)
		for t := range terms {
			if found[i].name[t] > 0 || found[i].text[t] > 0 {
				holders[t]++
			}
		}
	}
	rarity := make([]float64, len(terms))
	for t, n := range holders {
		rarity[t] = math.Log(1 + (float64(len(docs))+1)/(n+0.5))
		if terms[t].stop {
			rarity[t] = min(rarity[t], 1) * stopWeight
		}
	}

	var matches []Match
	for i, doc := range docs {
		if score := found[i].score(terms, rarity); score > 0 {
			matches = append(matches, Match{i, score * cmp.Or(doc.Weight, 1)})
		}
	}
	slices.SortStableFunc(matches, func(a, b Match) int { return cmp.Compare(b.Score, a.Score) })
	return matches
}

func parse(query string, stemmer Stems) []term {
	var terms []term
	seen := map[string]bool{}
	for _, word := range Words(query) {
		if stem := stemmer.Of(word); !seen[stem] {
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

func search(terms []term, doc Document, stemmer Stems) hits {
	h := hits{name: make([]float64, len(terms)), text: make([]float64, len(terms)), phrase: make([]float64, len(terms))}
	dot := strings.LastIndexByte(doc.Name, '.')
	h.member = dot >= 0
	h.searchName(terms, Words(doc.Name[:dot+1]), ownerWeight, stemmer)
	h.covered = h.searchName(terms, Words(doc.Name[dot+1:]), 1, stemmer)
	h.searchText(terms, Words(doc.Text), stemmer)
	return h
}

// searchName returns the share of the words that match.
func (h hits) searchName(terms []term, words []string, weight float64, stemmer Stems) (covered float64) {
	for _, word := range words {
		var best float64
		for t := range terms {
			fit := terms[t].fit(word, stemmer.Of(word))
			if t > 0 && stemmer.Of(terms[t-1].word+terms[t].word) == stemmer.Of(word) {
				fit, h.name[t-1] = 1, weight
			}
			h.name[t], best = max(h.name[t], fit*weight), max(best, fit)
		}
		covered += best / float64(len(words))
	}
	return covered
}

func (h hits) searchText(terms []term, words []string, stemmer Stems) {
	previous := -1
	for i, word := range words {
		stem, weight := stemmer.Of(word), 1.0
		if i >= openingWords {
			weight = detailWeight
		}
		t := slices.IndexFunc(terms, func(t term) bool { return t.stem == stem })
		if t >= 0 {
			// Each repeat adds less than the one before.
			h.text[t] += (1 - h.text[t]) * weight * 0.75
			if t > 0 && previous == t-1 {
				h.phrase[t] = max(h.phrase[t], weight)
			}
		}
		previous = t
	}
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

// score favours a document that has all of the query over one that has much of a part.
func (h hits) score(terms []term, rarity []float64) float64 {
	var score, present, wanted float64
	for t, term := range terms {
		score += rarity[t] * (h.name[t]*(nameWeight+wholeWeight*h.covered*h.covered) + h.text[t] + phraseWeight*h.phrase[t])
		if !term.stop {
			wanted += rarity[t]
			present += rarity[t] * math.Sqrt(max(h.name[t], h.text[t]))
		}
	}
	if present == 0 {
		return 0
	}
	if h.member {
		score *= memberWeight
	}
	return score * (1 + 3*present/wanted) / 4
}
