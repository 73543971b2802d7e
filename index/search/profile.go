package search

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/index"
	"github.com/capbroker/capbroker/index/search/internal/english"
	"github.com/capbroker/capbroker/index/search/internal/postings"
)

// place is a set of the parts of a contract.
type place uint8

const (
	inAction  place = 1 << iota // the id, after its last slash
	inSubject                   // the id, before it
	inName
	inTags
	inSummary // the description's first sentence
	inDetail
	inFields // the names and allowed values of input fields

	inHeading = inAction | inSubject | inName
	// inGist is where a contract says what it is, and not just mentions something.
	inGist = inHeading | inTags | inSummary
	// mostRead bounds the text of one part that is indexed.
	mostRead = 2000
	mostTags = 100
)

var parts = [...]struct {
	name   string
	weight float64
}{{"id", 1}, {"id", 0.9}, {"name", 0.9}, {"tags", 0.8}, {"description", 0.65}, {"description", 0.35}, {"input", 0.35}}

// weight is that of the best part, and a little for each other. It is below 2.
func (p place) weight() (weight float64) {
	for i, part := range parts {
		switch {
		case p&(1<<i) == 0:
		case weight == 0:
			weight = part.weight
		default:
			weight += part.weight / 8
		}
	}
	return weight
}

func (p place) String() string {
	for i, part := range parts {
		if p&(1<<i) != 0 {
			return part.name
		}
	}
	return ""
}

// profile is a contract as terms, in the form in which it is stored.
type profile struct {
	// terms has, for each stem, a space, the stem, a tab, and a byte each for its place and side.
	terms string
	// These are stems with spaces between, and without the generic ones.
	subject, action, name string
	// deed is the verb that opens the description, and its object. It is empty for a generic verb.
	deed string
	// inspects is set if it changes and makes nothing.
	inspects bool
	// tags have commas between them.
	tags string
}

func parseProfile(record string) profile {
	var lines [7]string
	copy(lines[:], strings.Split(record, "\n"))
	return profile{lines[0], lines[1], lines[2], lines[3], lines[4], lines[6] != "", lines[5]}
}

// highBit keeps a place from reading as a separator.
const highBit = 0x80

func (p profile) lookup(stem string) (place, english.Side) {
	if _, after, found := strings.Cut(p.terms, " "+stem+"\t"); found && len(after) >= 2 {
		return place(after[0] - highBit), english.Side(after[1])
	}
	return 0, 0
}

// makes reports whether the contract says what it turns its input into.
func (p profile) makes() bool {
	return strings.Contains(p.terms+" ", string([]byte{byte(english.Product), ' '}))
}

// key keeps "does not validate" from matching "validate".
func key(stem string, negated bool) string {
	if negated {
		return "!" + stem
	}
	return stem
}

// addProfile indexes one contract.
func addProfile(to *postings.Builder, reader english.Reader, c *index.Contract) {
	places := make(map[string]place, 32)
	read := func(text string, at place) []english.Term {
		terms := reader.Read(text[:min(len(text), mostRead)])
		for _, term := range terms {
			places[key(term.Stem, term.Negated)] |= at
		}
		return terms
	}
	slash := strings.LastIndexByte(c.ID, '/') + 1
	summary, detail, _ := strings.Cut(strings.ReplaceAll(c.Description, ".\n", ". "), ". ")
	subject, action := read(c.ID[:slash], inSubject), read(c.ID[slash:], inAction)
	var name []english.Term
	if c.Name != c.ID {
		name = read(c.Name, inName)
	}
	gist := read(summary, inSummary)
	// The earliest text decides a word's side. "yaml/to-json" lacks the verb that the reader expects.
	sides := sidesOf(gist)
	maps.Copy(sides, sidesOf(name))
	maps.Copy(sides, sidesOf(reader.Read("convert "+c.ID)))
	read(detail, inDetail)
	var tags []byte
	for _, tag := range c.Tags[:min(len(c.Tags), mostTags)] {
		for _, term := range read(tag, inTags) {
			tags = append(append(tags, term.Stem...), ' ')
		}
		tags = append(tags, ',')
	}
	read(fieldWords(c.Input), inFields)

	var record []byte
	for _, stem := range slices.Sorted(maps.Keys(places)) {
		record = append(append(append(record, ' '), stem...), '\t', highBit+byte(places[stem]), byte(sides[stem]))
	}
	for _, terms := range [][]english.Term{subject, action, name, deed(summary, gist)} {
		record = append(record, '\n')
		for _, term := range terms {
			if !term.Generic {
				record = append(append(record, key(term.Stem, term.Negated)...), ' ')
			}
		}
	}
	record = append(append(record, '\n'), tags...)
	if english.Inspects(summary) {
		record = append(record, "\ninspects"...)
	}
	to.Add(c.ID, record)
	// Of contracts that match alike, the one with the shorter id says less that was not asked for.
	brevity := 1 / (1 + float64(len(subject)+len(action))/20)
	for stem, at := range places {
		to.Post(stem, uint8(at.weight()*brevity*127))
	}
}

func deed(summary string, gist []english.Term) []english.Term {
	specific := slices.DeleteFunc(slices.Clone(gist), func(term english.Term) bool { return term.Generic })
	if len(specific) == 0 || !strings.HasPrefix(strings.ToLower(summary), specific[0].Word) {
		return nil
	}
	return specific[:min(2, len(specific))]
}

func sidesOf(terms []english.Term) map[string]english.Side {
	sides := map[string]english.Side{}
	for _, term := range terms {
		if term.Side != 0 && !term.Negated {
			sides[term.Stem] |= term.Side
		}
	}
	return sides
}

func fieldWords(input json.RawMessage) string {
	var schema struct {
		Properties map[string]struct{ Enum []any }
	}
	_ = json.Unmarshal(input, &schema) // a part of another shape adds no words
	var words []string
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		words = append(words, name)
		for _, value := range schema.Properties[name].Enum {
			if word, ok := value.(string); ok {
				words = append(words, word)
			}
		}
	}
	return strings.Join(words, ",")
}
