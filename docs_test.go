package capbroker_test

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/internal/doctest"
)

var (
	relativeLink = regexp.MustCompile(`\]\(([^):]+)\)`)
	heading      = regexp.MustCompile(`^#+ (.*)`)
	punctuation  = regexp.MustCompile(`[^\w -]`)
)

// anchors spells a page's headings as GitHub does.
func anchors(page doctest.Page) (all []string) {
	for _, line := range page.Prose {
		if found := heading.FindStringSubmatch(line.Text); found != nil {
			all = append(all, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-"))
		}
	}
	return all
}

func TestLinksResolveAndTheReadmeLeadsToEveryPage(t *testing.T) {
	pages, inReadme := doctest.Pages(t), map[string]bool{"README.md": true}
	for _, page := range pages {
		for _, line := range page.Prose {
			for _, link := range relativeLink.FindAllStringSubmatch(line.Text, -1) {
				file, anchor, _ := strings.Cut(link[1], "#")
				target := page.Name
				if file != "" {
					target = path.Join(path.Dir(page.Name), file)
				}
				inReadme[target] = inReadme[target] || page.Name == "README.md"
				if _, err := fs.Stat(doctest.Root(), target); err != nil {
					t.Errorf("%s:%d: %v", page.Name, line.Number, err)
				} else if anchor != "" && !slices.Contains(anchors(doctest.Read(t, target)), anchor) {
					t.Errorf("%s:%d: %s has no heading for #%s", page.Name, line.Number, target, anchor)
				}
			}
		}
	}
	for _, page := range pages {
		if !inReadme[page.Name] && !inReadme[path.Dir(page.Name)] {
			t.Errorf("the README does not link to %s", page.Name)
		}
	}
}

func TestCommandsAreWhereTestsFindThem(t *testing.T) {
	for _, page := range doctest.Pages(t) {
		for _, line := range page.Prose {
			if strings.HasPrefix(line.Text, "    cap ") {
				t.Errorf("%s:%d: put the command in an sh block", page.Name, line.Number)
			}
		}
	}
}
