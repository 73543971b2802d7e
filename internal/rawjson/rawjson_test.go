package rawjson

import (
	"bytes"
	"encoding/json"
	"testing"
)

func member(object []byte, name string) []byte {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(object, &members)
	return members[name]
}

func FuzzCut(f *testing.F) {
	for _, seed := range []string{
		` {"x":[{"a":1}], "a" : {"\u0062" : [1, 2] ,"c":0} } `, `{"a":{"b":1},"a":{}}`, `{"a":{"b":1,"b":"\ud800"}}`, `{"A":{"b":1}}`,
		`{"a":[]}`, `7`, ``, `{"a":{"b":1}}1`, `{"a":{"b":1},}`, `{"a":{"b"}}`, `{"a":{"b":1`, "{\"a\":{\"b\":\"\xff\"}}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, given string) {
		text := []byte(given)
		rest, value := Cut(text, `"here"`, "a", "b")
		switch want := member(member(text, "a"), "b"); {
		case string(text) != given:
			t.Errorf("the text became %q", text)
		case json.Valid(text) != (rest != nil) || !bytes.Equal(value, want):
			t.Errorf("got %q and %q, want %q", rest, value, want)
		case value != nil && (string(member(member(rest, "a"), "b")) != `"here"` || len(rest) != len(text)-len(value)+len(`"here"`)):
			t.Errorf("the rest is %q", rest)
		}
	})
}

func TestEncodeGivesOneLineOfUTF8(t *testing.T) {
	got, err := Encode(map[string]any{"raw": json.RawMessage("[\n1.50, \"<\xff\u2028\\u0061\"]"), "text": "<\xff\u2029\n", "none": []int(nil)})
	if want := "{\"none\":null,\"raw\":[1.50,\"<\uFFFD\\u2028\\u0061\"],\"text\":\"<\uFFFD\\u2029\\n\"}"; err != nil || string(got) != want {
		t.Errorf("got %q, %v", got, err)
	}
}
