package workflow

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzParse(f *testing.F) {
	f.Add(example)
	f.Add("```runtime\nworkflow: [&a {binary: x, args: ['${', $$], with: [--net, x, -y]}, *a, {provider: oci, args: ['']}]\n```")
	f.Fuzz(func(t *testing.T, saved string) {
		w, found := parse("w", []byte(saved))
		_, found = check(w, []string{"oci"}, found)
		if len(found) == 0 && len(w.Steps) == 0 {
			t.Error("a workflow without steps is valid")
		}
		for _, problem := range found {
			if problem.Line < 1 || problem.Line > 2+strings.Count(saved, "\n")+strings.Count(saved, "\r") {
				t.Errorf("%q is on line %d", problem.Message, problem.Line)
			}
		}
	})
}

func FuzzAValueStaysText(f *testing.F) {
	f.Add(`", "admin": true, "x": "`)
	f.Add("${a} \\ \n $(id)")
	f.Fuzz(func(t *testing.T, value string) {
		word, _ := parseTemplate(`{"k\"": "<${a}>$${a}"}`)
		filled, _, err := newScope(map[string]string{"a": value}).fill(word.forJSON())
		var got map[string]string
		if !utf8.ValidString(value) && err != nil {
			return
		}
		if json.Unmarshal([]byte(filled), &got) != nil || len(got) != 1 || got[`k"`] != "<"+value+">${a}" {
			t.Errorf("%s: %v", filled, err)
		}
	})
}
