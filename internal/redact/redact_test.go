package redact

import (
	"encoding/base64"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestSpellings(t *testing.T) {
	const value = `pä ss/"word"&1`
	var r Redactor
	r.Add(value, "#")
	for text, want := range map[string]string{
		"a " + value + value + " b":          "a ## b",
		`{"k": "pä ss/\"word\"&1"}`:          `{"k": "#"}`,
		`{"k": "p\u00e4 ss/\"word\"&1"}`:     `{"k": "#"}`,
		`{"k": "pä ss/\"word\"\u00261"}`:     `{"k": "#"}`,
		"?k=p%C3%A4+ss%2F%22word%22%261&x":   "?k=#&x",
		"?k=p%C3%A4%20ss%2F%22word%22%261&x": "?k=#&x",
		"pä ss":                              "pä ss",
	} {
		if got := r.String(text); got != want {
			t.Errorf("%q: got %q", text, got)
		}
	}
	for _, before := range []string{"", "u", "u:", "me:"} {
		if got := r.String(base64.StdEncoding.EncodeToString([]byte(before + value))); !strings.Contains(got, "#") || len(got) > 9 {
			t.Errorf("in base64 after %q: %s", before, got)
		}
	}
}

func TestWhiteSpaceDoesNotHideAValue(t *testing.T) {
	var r Redactor
	r.Add("a/b+c \n", "1")
	r.Add("first-line\nsecond-line", "2")
	if got := r.String("a/b+c, a/b%2Bc, first-line second-line"); got != "1, 1, 2 2" {
		t.Errorf("got %q", got)
	}
}

func TestCutsMakeNoDifference(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(most int) string {
		letters := make([]byte, 1+random.IntN(most))
		for i := range letters {
			letters[i] = "ab"[random.IntN(2)]
		}
		return string(letters)
	}
	for range 3000 {
		short, long, text := word(3), word(3)+word(3)+"ab", word(60)
		var r Redactor
		r.Add(short, "1")
		r.Add(long[:min(len(long), 7)], "2")
		var got strings.Builder
		w := r.Writer(&got)
		for rest := text; rest != ""; {
			cut := min(len(rest), 1+random.IntN(6))
			_, _ = w.Write([]byte(rest[:cut]))
			rest = rest[cut:]
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		if want := strings.NewReplacer(long[:min(len(long), 7)], "2", short, "1").Replace(text); got.String() != want {
			t.Fatalf("%q and %q in %q: got %q, want %q", short, long, text, got.String(), want)
		}
	}
}

func TestOtherTextIsNotHeldBack(t *testing.T) {
	var r Redactor
	r.Add("secret", "#")
	var got strings.Builder
	_, _ = r.Writer(&got).Write([]byte("prompt> sec"))
	if got.String() != "prompt> " {
		t.Errorf("got %q", got.String())
	}
}
