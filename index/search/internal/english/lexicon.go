package english

import (
	_ "embed"
	"hash/adler32"
	"iter"
	"slices"
	"strings"
	"sync"
)

var (
	//go:embed phrases.txt
	phrasesFile string
	//go:embed fillers.txt
	fillersFile string
	//go:embed generic.txt
	genericFile string
	//go:embed synonyms.txt
	synonymsFile string
)

const longestPhrase = 3

type lexicon struct {
	phrases map[string]string
	// opensPhrase saves joining the words that start none.
	opensPhrase, fillers, generic map[string]bool
}

var loadLexicon = sync.OnceValue(func() *lexicon {
	l := &lexicon{phrases: map[string]string{}, opensPhrase: map[string]bool{}, fillers: wordsIn(fillersFile), generic: wordsIn(genericFile)}
	for line := range entries(phrasesFile) {
		phrase, word, _ := strings.Cut(line, "=")
		first, _, _ := strings.Cut(phrase, " ")
		l.phrases[phrase], l.opensPhrase[first] = word, true
	}
	return l
})

func entries(file string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.Lines(file) {
			if line[0] != '#' && !yield(strings.TrimSpace(line)) {
				return
			}
		}
	}
}

func wordsIn(file string) map[string]bool {
	set := map[string]bool{}
	for line := range entries(file) {
		for word := range strings.FieldsSeq(line) {
			set[word] = true
		}
	}
	return set
}

// join replaces each known phrase, in place.
func (l *lexicon) join(words []string) []string {
	joined := words[:0]
	for len(words) > 0 {
		word, length := words[0], 1
		for n := min(longestPhrase, len(words)); n > 0 && l.opensPhrase[word]; n-- {
			if known, ok := l.phrases[strings.Join(words[:n], " ")]; ok {
				word, length = known, n
				break
			}
		}
		joined, words = append(joined, word), words[length:]
	}
	return joined
}

// Synonyms returns the stems that mean the same as stem, and those only related to it.
func (r Reader) Synonyms(stem string) (same, related []string) {
	// Stemming the whole file would cost more than a search. A stem starts as its word does.
	start := stem[:min(len(stem), max(len(stem)-2, 2))]
	for line := range entries(synonymsFile) {
		if !strings.Contains(line, start) {
			continue
		}
		equal, near, _ := strings.Cut(line, "~")
		group := strings.Fields(equal)
		if slices.ContainsFunc(group, func(word string) bool { return strings.HasPrefix(word, start) && r.stems.Of(word) == stem }) {
			same = r.appendStems(same, group, stem)
			related = r.appendStems(related, strings.Fields(near), stem)
		}
	}
	return same, related
}

func (r Reader) appendStems(stems, words []string, except string) []string {
	for _, word := range words {
		if stem := r.stems.Of(word); stem != except && !slices.Contains(stems, stem) {
			stems = append(stems, stem)
		}
	}
	return stems
}

// Edition changes with the word lists that Read uses.
func Edition() uint32 { return adler32.Checksum([]byte(phrasesFile + fillersFile + genericFile)) }
