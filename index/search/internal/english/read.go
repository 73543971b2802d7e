package english

import (
	"slices"
	"strings"

	"github.com/capbroker/capbroker/internal/rank"
)

// Side says which end of a conversion a word is at.
type Side uint8

// A word that is on both sides, or on neither, gives no direction.
const (
	Source Side = 1 << iota
	Product
)

// Term is a word that carries meaning.
type Term struct {
	Word, Stem string
	Side       Side
	Negated    bool
	// Altered is set for the object of a verb that makes, changes or removes.
	Altered bool
	// Generic is set for a number, and for a word such as "convert" or "file".
	Generic bool
}

// Reader reads texts. It is not safe for concurrent use.
type Reader struct{ stems rank.Stems }

// NewReader returns a Reader, which grows faster as it meets the same words again.
func NewReader() Reader { return Reader{rank.Stems{}} }

// Read returns the terms of text in order, repeats included.
func (r Reader) Read(text string) []Term {
	for _, arrow := range [...]string{"->", "=>", "→"} {
		text = strings.ReplaceAll(text, arrow, " to ")
	}
	var terms []Term
	lexicon, undirected := loadLexicon(), false
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(",;:()!?\n", r) }) {
		for sentence := range strings.SplitSeq(part, ". ") {
			c := clause{terms: terms, start: len(terms), opening: len(terms) == 0}
			for _, word := range lexicon.join(rank.Words(sentence)) {
				undirected = undirected || len(c.terms) == 0 && takesTo(word)
				c.undirected = undirected
				if !c.mark(word) && !lexicon.fillers[word] {
					c.add(Term{Word: word, Stem: r.stems.Of(word), Generic: lexicon.generic[word] || isNumber(word)})
				}
				c.follow(word)
			}
			terms = c.terms
		}
	}
	for i, term := range terms {
		// In "image to text", the text is the point.
		terms[i].Generic = term.Generic && (term.Stem != "text" || term.Side == 0)
	}
	return terms
}

func isNumber(word string) bool { return word != "" && strings.Trim(word, "0123456789") == "" }

// takesTo reports a verb whose "to" or "from" is no conversion, as in "add a day to a date".
func takesTo(verb string) bool {
	return slices.Contains([]string{"add", "append", "apply", "attach", "compare", "subtract"}, verb)
}

// Stored reports a generic word that still says where the data is or must go. An
// ability that knows nothing of files would take a file's name for the data itself.
func (t Term) Stored() bool { return t.Stem == "file" || t.Stem == "save" }

// Inspects reports whether a description opens with a verb that only looks at its input.
func Inspects(description string) bool {
	verb, _, _ := strings.Cut(description, " ")
	return slices.Contains([]string{"check", "count", "detect", "extract", "find", "get", "list", "query", "validate", "verify"}, strings.ToLower(verb))
}

// clause is the state of reading up to the next punctuation.
type clause struct {
	terms []Term
	// start is the first term that a "to" or a "from" looks back at.
	start                                  int
	opening, undirected, negated, altering bool
	// side lasts until a preposition; object is for the next term alone.
	side, object Side
	previous     string
	// beforeFrom is the range of terms that a "from" made the product.
	beforeFrom [2]int
}

func (c *clause) add(term Term) {
	term.Negated, term.Side = c.negated, c.side
	if term.Side == 0 && !term.Generic {
		term.Side, c.object = c.object, 0
	}
	if !term.Generic || term.Stem == "text" {
		term.Altered, c.altering = c.altering, false
	}
	c.terms = append(c.terms, term)
}

// mark reports whether word is one that only directs or negates others.
func (c *clause) mark(word string) bool {
	switch word {
	case "not", "no", "never", "without", "except", "excluding", "nor", "cannot":
		c.negated, c.side = true, 0
	case "to", "into", "onto", "as":
		if word != "to" || !leadsToVerb(c.previous) && !isNumber(c.previous) {
			c.direct(Source, Product)
		}
	case "from":
		c.direct(Product, Source)
	default:
		return false
	}
	return true
}

func leadsToVerb(word string) bool {
	switch word {
	case "want", "wants", "need", "needs", "like", "how", "way", "able", "try", "trying", "have", "tool", "ability", "something", "me":
		return true
	}
	return false
}

// direct gives a side to the words before a "to" or a "from", and one to those after it.
func (c *clause) direct(before, after Side) {
	if c.undirected {
		return
	}
	earlier := c.terms[c.start:]
	if c.opening && len(earlier) > 1 {
		earlier = earlier[1:] // the verb
	}
	if before == Product {
		c.beforeFrom = [2]int{c.start, len(c.terms)}
	} else {
		// In "a date from one zone to another", the date is on both sides.
		for i := c.beforeFrom[0]; i < c.beforeFrom[1]; i++ {
			c.terms[i].Side |= Source
		}
	}
	for i := range earlier {
		if earlier[i].Side == 0 {
			earlier[i].Side = before
		}
	}
	c.start, c.opening, c.side, c.object = len(c.terms), false, after, 0
}

// follow notes what word implies for those after it.
func (c *clause) follow(word string) {
	c.previous = word
	switch word {
	case "create", "generate", "make", "build", "write", "produce", "emit", "draw":
		c.object, c.altering = Product, true
	case "change", "put", "remove", "strip", "delete", "drop", "erase":
		c.altering = true
	case "read", "parse", "load", "decode", "scan", "open", "have", "given":
		c.side, c.object = 0, Source
	case "this", "these", "my", "our", "the", "it":
		c.object &= Source // "make this text bold" makes no text
	case "but", "and":
		c.side, c.object, c.negated = 0, 0, c.negated && word == "and"
	case "of", "in", "on", "for", "with", "using", "by", "so", "that", "which", "like", "another":
		c.side, c.object = 0, 0
	}
}
