package rank

import (
	"strings"
	"unicode"

	"github.com/kljensen/snowball/english"
)

// Words returns the lower-case words of prose or of identifiers: both
// "parse_html5_doc" and "parseHTML5Doc" give parse, html5 and doc.
func Words(text string) []string {
	var words []string
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		runes, start := []rune(field), 0
		for i := 1; i <= len(runes); i++ {
			if i == len(runes) || startsWord(runes, i) {
				words = append(words, strings.ToLower(string(runes[start:i])))
				start = i
			}
		}
	}
	return words
}

func startsWord(runes []rune, i int) bool {
	if !unicode.IsUpper(runes[i]) {
		return false
	}
	if !unicode.IsUpper(runes[i-1]) {
		return true
	}
	// The last capital of "HTMLParser" starts a word; that of "URLs" does not.
	rest := runes[i+1:]
	return len(rest) > 0 && unicode.IsLower(rest[0]) && (rest[0] != 's' || len(rest) > 1 && unicode.IsLower(rest[1]))
}

// Stems remembers each word's stem, since stemming is most of a search's work.
type Stems map[string]string

// Of returns the English stem of a lower-case word.
func (s Stems) Of(word string) string {
	stem, known := s[word]
	if !known {
		stem = english.Stem(word, true)
		s[word] = stem
	}
	return stem
}
