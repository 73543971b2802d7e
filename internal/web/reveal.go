package web

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// hidden reports whether a character shows as nothing, passes for a space, or moves other text.
func hidden(r rune) bool {
	const blankBraille = 0x2800
	if r < utf8.RuneSelf {
		return r < ' ' && r != '\n' && r != '\t' || r == unicode.MaxASCII
	}
	return !unicode.IsPrint(r) || r == blankBraille || unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// reveal spells out the hidden characters of a whole page, so that no template can
// forget to. Every < and > in it is a tag's, as html/template has escaped the rest.
func reveal(page []byte) []byte {
	shown, inTag := make([]byte, 0, len(page)), false
	for len(page) > 0 {
		r, size := utf8.DecodeRune(page)
		inTag = r == '<' || inTag && r != '>'
		switch {
		case !hidden(r):
			shown = utf8.AppendRune(shown, r)
		case inTag:
			shown = fmt.Appendf(shown, "[%U]", r)
		default:
			shown = fmt.Appendf(shown, `<mark>%U</mark>`, r)
		}
		page = page[size:]
	}
	return shown
}

// exact is a value whose every byte matters to an approver.
type exact struct {
	// Text is empty for bytes that a page cannot hold.
	Text string
	// ASCII spells it with escapes, unless it is plain already. That tells look-alike letters apart.
	ASCII       string
	Size, Lines int
}

func exactly[T ~string | ~[]byte](value T) exact {
	text := string(value)
	e := exact{Size: len(text), Lines: strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1}
	if utf8.ValidString(text) && !strings.Contains(text, "\x00") {
		e.Text = text
	}
	if strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf || hidden(r) }) {
		e.ASCII = strconv.QuoteToASCII(text)
	}
	return e
}
