package text

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode gives UTF-8 for text that starts with a byte order mark, and any other unchanged.
func Decode(saved []byte) ([]byte, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	return decoded, err
}

// Inert spells out the characters that a terminal would act on or hide,
// line breaks among them.
func Inert(s string) string {
	var out strings.Builder
	for _, r := range s {
		if r == ' ' || r == utf8.RuneError || strconv.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// Shorten cuts text to at most so many characters, the last of which is then an ellipsis.
func Shorten(s string, most int) string {
	if utf8.RuneCountInString(s) <= most {
		return s
	}
	return string([]rune(s)[:most-1]) + "…"
}
