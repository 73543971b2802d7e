package rank

import (
	"slices"
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	known := []string{"camelize", "dasherize", "dump", "dumps", "load", "read_csv", "DataFrame", "get", "x", "dumps"}
	for typed, want := range map[string][]string{
		"camelise":  {"camelize"},
		"camel":     {"camelize"},
		"readCSV":   {"read_csv"},
		"dataframe": {"DataFrame"},
		"dumsp":     {"dumps", "dump"},
		"gte":       {"get"},
		"y":         nil,
		"":          nil,
		"unrelated": nil,
	} {
		if got := Nearest(typed, known); !slices.Equal(got, want) {
			t.Errorf("Nearest(%q) = %q, want %q", typed, got, want)
		}
	}
	got := Nearest("item", []string{"item6", "item5", "item4", "item3", "item2", "Item"})
	if want := []string{"Item", "item6", "item5", "item4", "item3"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want the best five, ties in order: %q", got, want)
	}
}

func TestSplit(t *testing.T) {
	for text, want := range map[string][]string{
		"parse_html5_doc": {"parse", "html5", "doc"},
		"parseHTML5Doc":   {"parse", "html5", "doc"},
		"HTMLParser.feed": {"html", "parser", "feed"},
		"findURLs, Über":  {"find", "urls", "über"},
	} {
		if got := Words(text); !slices.Equal(got, want) {
			t.Errorf("Words(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestOrder(t *testing.T) {
	for name, c := range map[string]struct {
		query string
		docs  []Document
		want  []int
	}{
		"a name beats a text": {"camelize text", []Document{
			{Name: "underscore", Text: "The reverse of camelize, for text."}, {Name: "camelize"}, {Name: "ordinal"},
		}, []int{1, 0}},
		"a rare word beats a common one": {"string plural", []Document{
			{Text: "a string"}, {Text: "a string"}, {Text: "a plural"},
		}, []int{2, 0, 1}},
		"stems and case": {"parsing dates", []Document{{Name: "other"}, {Name: "parseDate"}}, []int{1}},
		"a whole name beats a longer one": {"read csv", []Document{
			{Name: "read_csv_chunk"}, {Name: "read_csv"},
		}, []int{1, 0}},
		"all of the query beats a part": {"standard deviation", []Document{
			{Name: "standard_normal"}, {Name: "std", Text: "Compute the standard deviation."},
		}, []int{1, 0}},
		"an opening beats a detail": {"resize", []Document{
			{Text: strings.Repeat("word ", 30) + "resize"}, {Text: "resize" + strings.Repeat(" word", 30)},
		}, []int{1, 0}},
		"a phrase beats its words": {"file size", []Document{{Text: "size file"}, {Text: "file size"}}, []int{1, 0}},
		"a method beats its class": {"parse", []Document{{Name: "Parse.close"}, {Name: "Reader.parse"}}, []int{1, 0}},
		"words run together":       {"url encode", []Document{{Name: "encode"}, {Name: "urlencode"}}, []int{1, 0}},
		"part of a name":           {"slug", []Document{{Name: "slugify"}, {Name: "other"}}, []int{0}},
		"weight":                   {"load", []Document{{Name: "load", Weight: 0.5}, {Name: "load"}}, []int{1, 0}},
		"stop words break ties":    {"to json", []Document{{Name: "from_json"}, {Name: "to_json"}, {Name: "to_csv"}}, []int{1, 0}},
		"nothing but stop words":   {"once", []Document{{Name: "twice"}, {Name: "once"}}, []int{1}},
		"no words":                 {" ?", []Document{{Name: "load"}}, nil},
	} {
		var got []int
		for _, match := range Order(c.query, c.docs) {
			got = append(got, match.Index)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func FuzzOrder(f *testing.F) {
	f.Add("parse URLs", "parseURLs", "Parses \xff'ies")
	f.Fuzz(func(t *testing.T, query, name, text string) {
		for _, match := range Order(query, []Document{{Name: name, Text: text}}) {
			if !(match.Score > 0) {
				t.Errorf("score %v", match.Score)
			}
		}
		Nearest(query, []string{name, text})
	})
}
