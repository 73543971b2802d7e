package pipconf

import (
	"fmt"
	"strings"
)

type option struct{ section, key string }

// parseINI follows Python's configparser, in which a value goes on over deeper
// indented lines, and "#" and quotes inside a value are plain text. Its errors
// quote nothing, since a line may hold a password.
func parseINI(text string, values map[option]string) error {
	var current option
	number, keyIndent := 0, 0
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	for raw := range strings.Lines(text) {
		number++
		line := strings.TrimSpace(raw)
		indent := strings.Index(raw, line)
		delimiter := strings.IndexAny(line, "=:")
		switch {
		case strings.Contains(line, "\x00"):
			return fmt.Errorf("line %d is not UTF-8 text", number)
		case line == "" || line[0] == '#' || line[0] == ';':
		case current.key != "" && indent > keyIndent:
			values[current] = strings.TrimSpace(values[current] + "\n" + line)
		case line[0] == '[' && strings.Contains(line, "]"):
			section, _, _ := strings.Cut(line[1:], "]")
			current = option{section: strings.ToLower(strings.TrimSpace(section))}
		case current.section == "":
			return fmt.Errorf("line %d comes before any [section]", number)
		case delimiter <= 0:
			return fmt.Errorf("line %d is not NAME = VALUE", number)
		default:
			key := strings.ToLower(strings.TrimSpace(line[:delimiter]))
			current.key, keyIndent = strings.TrimPrefix(strings.ReplaceAll(key, "_", "-"), "--"), indent
			values[current] = strings.TrimSpace(line[delimiter+1:])
		}
	}
	return nil
}
