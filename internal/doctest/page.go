package doctest

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

// Page is a Markdown file.
type Page struct {
	// Name is its path from the root of the repository.
	Name string
	// Prose is its lines outside code blocks.
	Prose []Line
	// Commands are those of its sh and console blocks, in order.
	Commands []Line
}

// Line is a line of a page, joined to those that a backslash continues it on.
type Line struct {
	Number int
	Text   string
}

// Root is the repository.
func Root() fs.FS {
	_, file, _, _ := runtime.Caller(0)
	return os.DirFS(filepath.Join(file, "../../.."))
}

// Pages reads every page that is written for users.
func Pages(t testing.TB) (pages []Page) {
	for _, pattern := range []string{"*.md", "docs/*.md", "examples/*/*/README.md"} {
		names, _ := fs.Glob(Root(), pattern)
		if len(names) == 0 {
			t.Fatalf("no page matches %s", pattern)
		}
		for _, name := range names {
			pages = append(pages, Read(t, name))
		}
	}
	return pages
}

var fenceMark = regexp.MustCompile("^(```+)(.*)")

// Read reads one page.
func Read(t testing.TB, name string) Page {
	content, err := fs.ReadFile(Root(), name)
	if err != nil {
		t.Fatal(err)
	}
	page := Page{Name: name}
	var fence, language string
	var continued bool
	for i, text := range strings.Split(string(content), "\n") {
		command, prompted := strings.CutPrefix(text, "$ ")
		switch mark := fenceMark.FindStringSubmatch(text); {
		case mark != nil && fence == "":
			fence, language = mark[1], mark[2]
		case text == fence:
			fence, language = "", ""
		case fence == "":
			page.Prose = append(page.Prose, Line{i + 1, text})
		case continued:
			last := &page.Commands[len(page.Commands)-1]
			last.Text = strings.TrimSuffix(last.Text, `\`) + strings.TrimSpace(text)
			continued = strings.HasSuffix(text, `\`)
		case text != "" && (language == "sh" || language == "console" && prompted):
			page.Commands = append(page.Commands, Line{i + 1, strings.TrimSpace(command)})
			continued = strings.HasSuffix(text, `\`)
		}
	}
	return page
}
