package search_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/binders/native"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/index"
	"github.com/capbroker/capbroker/index/gap"
	"github.com/capbroker/capbroker/index/search"
	"github.com/capbroker/capbroker/index/starter"
)

func Example() {
	cache, _ := os.MkdirTemp("", "search")
	defer os.RemoveAll(cache)
	searcher, _ := search.Open(index.Open(context.Background(), index.Options{BuiltIn: index.Embedded{native.Contracts()}}), cache)
	defer searcher.Close()
	matches, _ := searcher.Find("normalizing audio", 1)
	fmt.Println(matches[0].ID, matches[0].Reasons, matches[0].Doubts)
	// Output: text/normalize [normalizing in id] [it does not cover "audio"]
}

func chosen(t *testing.T, s *search.Searcher, request string, fits func(*index.Contract) bool) string {
	t.Helper()
	match, near, err := s.Choose(request, fits)
	if err != nil || slices.ContainsFunc(near, func(m search.Match) bool { return len(m.Doubts) == 0 }) {
		t.Fatalf("%q: %v, %v", request, near, err)
	}
	if match == nil {
		return ""
	}
	return match.Ref()
}

func TestChoose(t *testing.T) {
	s := builtIn(t)
	for want, requests := range map[string][]string{
		"yaml/to-json":     {"YAML to JSON", "json from yaml", "yml -> json", "I need to convert my YAML into JSON", "parse yaml", "yaml/to-json", " yaml/to-json@1.0.0 "},
		"json/to-yaml":     {"JSON to YAML", "YAML from JSON"},
		"pdf/to-text":      {"extract the text of a PDF file"},
		"qr/generate":      {"make a QR code"},
		"pdf/select-pages": {"make a PDF of chosen pages"},
		"unit/convert":     {"convert miles to km"},
		"python/lint":      {"lint Python without running it"},
		"": {
			"text/slugfy", "text/slugs", "text/slugify@9.0.0", "slugfy text", "unslugify text", "the", "text", "json", "convert",
			"sha256 of a file", "convert a YAML file to JSON", "slugify the text in this file", "slugify text and save it",
			"yaml json", "extract text", "text to markdown", "image to text", "transliterate latin to cyrillic",
			"don't normalize text", "normalize text but not whitespace", "lint Python and run it",
			"create a table in SQL", "change the title of a PDF", "remove text from HTML", "write a SQL query",
			"make a pdf", "convert to PDF", "generate a PDF document",
			"extract tables from markdown", "find dates in text", "read text from a scan", "get the email addresses from text",
		},
	} {
		for _, request := range requests {
			if got, _, _ := strings.Cut(chosen(t, s, request, noInput), "@"); got != want {
				t.Errorf("%q runs %q, want %q", request, got, want)
			}
		}
	}
	for request, code := range map[string]fault.Code{" ": fault.Usage, strings.Repeat("a ", search.MostRequestBytes): fault.TooLarge} {
		if _, err := s.Find(request, 1); !fault.Is(err, code) {
			t.Errorf("%.9q gives %v", request, err)
		}
	}
}

// write saves an index of contracts, each given as "ID@VERSION DESCRIPTION".
func write(t *testing.T, name string, contracts ...string) string {
	t.Helper()
	file := new(index.File)
	for _, line := range contracts {
		ref, description, _ := strings.Cut(line, " ")
		id, version, _ := strings.Cut(ref, "@")
		file.Contracts = append(file.Contracts, &index.Contract{
			SpecVersion: index.SpecVersion, ID: id, Version: cmp.Or(version, "1.0.0"), Name: id, Description: description,
			Metadata: index.Metadata{Locator: "oci:x", Digest: "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"},
		})
	}
	if _, err := file.Write(name, ""); err != nil {
		t.Fatal(err)
	}
	return name
}

func found(t *testing.T, options index.Options, request string, limit int) (refs []string) {
	t.Helper()
	matches, err := open(t, options).Find(request, limit)
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range matches {
		refs = append(refs, m.Ref())
	}
	return refs
}

func TestOnlyTheContractThatWouldRunIsSearched(t *testing.T) {
	dir := t.TempDir()
	options := index.Options{Cache: t.TempDir(), Indexes: []string{
		write(t, filepath.Join(dir, "a"), "x/one@1.9.0 Juggle pears.", "x/one@1.10.0 Juggle apples.", "x/one@2.0.0-rc.1 Juggle plums."),
		write(t, filepath.Join(dir, "b"), "x/one@3.0.0 Juggle figs.", "x/two Juggle limes."),
	}}
	for request, want := range map[string]string{"juggling": "[x/one@1.10.0 x/two@1.0.0]", "pears plums figs": "[]"} {
		if got := fmt.Sprint(found(t, options, request, 9)); got != want {
			t.Errorf("%q gives %s, want %s", request, got, want)
		}
	}
	write(t, options.Indexes[0], "x/three Juggle kiwis.")
	if got := fmt.Sprint(found(t, options, "figs", 9)); got != "[x/one@3.0.0]" {
		t.Errorf("after a change, got %s", got)
	}
}

func TestAskingForTheSubjectDoesNotAskForTheAction(t *testing.T) {
	s := open(t, index.Options{Cache: t.TempDir(), Indexes: []string{
		write(t, filepath.Join(t.TempDir(), "a"), "video/mute Make a short video that is the silent copy of another.", "maze/generate Make a maze."),
	}})
	for request, want := range map[string]string{"make a video": "", "mute a video": "video/mute@1.0.0", "make a maze": "maze/generate@1.0.0"} {
		if got := chosen(t, s, request, noInput); got != want {
			t.Errorf("%q runs %q, want %q", request, got, want)
		}
	}
}

func TestTheInputSettlesOnlyATie(t *testing.T) {
	s := open(t, index.Options{Cache: t.TempDir(), Indexes: []string{
		write(t, filepath.Join(t.TempDir(), "a"), "one/juggle Juggle apples.", "other/juggle Juggle apples.", "fruit/peel Peel apples."),
	}})
	for fitting, want := range map[string]string{"other/juggle": "other/juggle@1.0.0", "juggle": "", "fruit/peel": ""} {
		if got := chosen(t, s, "juggle apples", func(c *index.Contract) bool { return strings.HasSuffix(c.ID, fitting) }); got != want {
			t.Errorf("with input for %s, got %q", fitting, got)
		}
	}
}

func TestManyEqualsAndABrokenCache(t *testing.T) {
	contracts := []string{"z/juggle Juggle apples."}
	for i := range 1000 {
		contracts = append(contracts, fmt.Sprintf("p%04d/run Juggle apples.", i))
	}
	options := index.Options{Cache: t.TempDir(), Indexes: []string{write(t, filepath.Join(t.TempDir(), "a"), contracts...)}}
	check := func() {
		t.Helper()
		if got := fmt.Sprint(found(t, options, "juggle apples", 3)); got != "[z/juggle@1.0.0 p0000/run@1.0.0 p0001/run@1.0.0]" {
			t.Error(got)
		}
	}
	check()
	if all := found(t, options, "apples", 2000); len(all) != len(contracts) {
		t.Errorf("%d match", len(all))
	}
	cached, _ := filepath.Glob(filepath.Join(options.Cache, strings.Repeat("?", 32)))
	if len(cached) != 1 || os.Truncate(cached[0], 5000) != nil {
		t.Fatalf("the cache holds %v", cached)
	}
	check()
}

func TestAClosedGapIsFoundByItsIntent(t *testing.T) {
	intents := []string{"missing outcome", "日本語 テキスト", "given a list, make it a set (not sorted)", "reverse it then count it"}
	for _, r := range requests(t, false) {
		if r.ability == "" {
			intents = append(intents, r.text)
		}
	}
	options := index.Options{BuiltIn: index.Embedded{native.Contracts(), starter.FS}, Cache: t.TempDir(), UserIndex: filepath.Join(t.TempDir(), "index.json")}
	for _, intent := range intents {
		project, err := gap.New(intent, gap.Required{}, nil, nil).WriteProject(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		entry, err := index.ReadEntry(filepath.Join(project.Dir, "contract.json"))
		if err == nil {
			_, err = (&index.File{Contracts: []*index.Contract{entry.Contract}}).Write(options.UserIndex, "")
		}
		if got := chosen(t, open(t, options), intent, noInput); err != nil || got != entry.Ref() {
			t.Errorf("%q runs %q: %v", intent, got, err)
		}
	}
}

func FuzzFind(f *testing.F) {
	f.Add("don't convert JSON -> YAML, from 2 to 5")
	s := builtIn(f)
	f.Fuzz(func(t *testing.T, request string) {
		matches, _ := s.Find(request, 3)
		if !slices.IsSortedFunc(matches, func(a, b search.Match) int { return cmp.Compare(b.Score, a.Score) }) {
			t.Error("the matches are out of order")
		}
		if slices.ContainsFunc(matches, func(m search.Match) bool { return len(m.Reasons) == 0 }) {
			t.Error("a match has no reason")
		}
	})
}
