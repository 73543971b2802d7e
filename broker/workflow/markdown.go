package workflow

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

const fenceTag = "runtime"

// page is what counts in a Markdown file.
type page struct {
	title string
	// yaml has a blank line for each line above it, so that YAML's lines are the file's.
	yaml string
	// line is that of the opening fence, or 0 if there is none.
	line int
}

// fence is a line that can open or close a block of code, as CommonMark has it.
type fence struct {
	indent int
	marker string
	info   string
}

func fenceOn(line string) (f fence, ok bool) {
	text := strings.TrimLeft(line, " ")
	if !strings.HasPrefix(text, "```") && !strings.HasPrefix(text, "~~~") {
		return f, false
	}
	info := strings.TrimLeft(text, text[:1])
	f = fence{len(line) - len(text), text[:len(text)-len(info)], strings.TrimSpace(info)}
	return f, f.indent < 4 && (text[0] == '~' || !strings.Contains(info, "`"))
}

// tagged accepts "runtime" and "yaml runtime", but not a title that has the word in it.
func (f fence) tagged() bool {
	words := strings.FieldsFunc(strings.ToLower(f.info), unicode.IsSpace)
	if len(words) > 1 && (words[0] == "yaml" || words[0] == "yml") {
		words = words[1:]
	}
	return len(words) > 0 && words[0] == fenceTag
}

func (f fence) closedBy(line string) bool {
	end, ok := fenceOn(line)
	return ok && end.info == "" && strings.HasPrefix(end.marker, f.marker)
}

// readPage passes over a fence that a reader would not see as one: inside another,
// or inside an HTML comment.
func readPage(markdown string, found *problems) (p page) {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(markdown), "\n")
	nearMiss := 0
	for i := 0; i < len(lines); i++ {
		line := strings.TrimSpace(lines[i])
		opening, isFence := fenceOn(lines[i])
		if strings.HasPrefix(strings.TrimLeft(line, "> "), "```") && (strings.Contains(line, "yaml") || strings.Contains(line, fenceTag)) {
			nearMiss = cmp.Or(nearMiss, i+1)
		}
		if !isFence {
			if title, ok := strings.CutPrefix(line, "# "); ok && p.title == "" {
				p.title = strings.TrimSpace(title)
			}
			for strings.HasPrefix(line, "<!--") && i < len(lines) && !strings.Contains(lines[i], "-->") {
				i++
			}
			continue
		}
		body := lines[i+1:]
		length := slices.IndexFunc(body, opening.closedBy)
		if length >= 0 {
			body = body[:length]
		} else if opening.tagged() || p.line == 0 {
			// The file may have been cut short, and steps lost with it.
			found.add(i+1, 0, invalid("this fence is never closed").WithHint("end it with a line of %s", opening.marker))
		}
		if opening.tagged() && p.line > 0 {
			found.add(i+1, 0, invalid("this is a second runtime fence; the first is on line %d", p.line).WithHint("keep one, and tag examples as yaml"))
		} else if opening.tagged() {
			p.line, p.yaml = i+1, strings.Repeat("\n", i+1)+unindent(body, opening.indent)
		}
		i += len(body) + 1
	}
	if p.line == 0 {
		found.add(max(nearMiss, 1), 0, invalid("no fence is tagged runtime").
			WithHint("put the YAML between a line of ```runtime and a line of ```, neither indented nor quoted"))
	}
	return p
}

func unindent(lines []string, most int) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(line[min(most, len(line)-len(strings.TrimLeft(line, " "))):] + "\n")
	}
	return text.String()
}
