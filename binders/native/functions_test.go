package native_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/native"
	"github.com/capbroker/capbroker/index"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/isolation"
)

func call(id, input string) string {
	value, err := native.Functions()[id].Run(context.Background(), &isolation.Job{Input: []byte(input)})
	if err != nil {
		return "an error"
	}
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

func ExampleFunctions() {
	slug, _ := native.Functions()["text/slugify"].Run(context.Background(), &isolation.Job{Input: []byte(`{"text":"Hello, World"}`)})
	fmt.Println(slug)
	// Output: hello-world
}

func TestEachFunctionKeepsItsContract(t *testing.T) {
	host := rig.New(t).Host
	for id := range native.Functions() {
		entries, err := index.Embedded{native.Contracts()}.Lookup(id)
		if err != nil || len(entries) != 1 {
			t.Fatal(id, entries, err)
		}
		c := entries[0].Contract
		binding, err := native.New(native.Functions()).Bind(t.Context(), binder.Request{Locator: c.Locator}, host)
		if err != nil {
			t.Fatal(err)
		}
		for _, err := range []error{c.Validate(), binding.Validate(), c.CheckBinding(binding)} {
			if err != nil {
				t.Error(id, err)
			}
		}
		for _, example := range c.Examples {
			if got := call(id, string(example.Input)); got != string(example.Output) {
				t.Errorf("%s gives %s, not %s", id, got, example.Output)
			}
		}
	}
}

func TestEdges(t *testing.T) {
	for _, c := range [][3]string{
		{"text/normalize", `{"text":"\te\u0301\u00a0\r\nb "}`, `"é b"`},
		{"text/slugify", `{"text":"Привет, мой हिन्दी ﬁle_2 ❤️"}`, `"привет-мой-हिन्दी-file-2"`},
		{"text/slugify", `{"text":"?!"}`, `""`},
		{"data/sha256", `{"text":"YWJj","encoding":"base64"}`, call("data/sha256", `{"text":"abc"}`)},
		{"data/sha256", `{"text":"!","encoding":"base64"}`, "an error"},
		{"json/get", `{"value":{"a/b":{"":[12345678901234567890]}},"path":"/a~1b//0"}`, "12345678901234567890"},
		{"json/get", `{"value":{"a":null},"path":"a"}`, "null"},
		{"json/get", `{"value":[1],"path":"[1]"}`, "an error"},
		{"json/get", `{"value":"text","path":"a"}`, "an error"},
	} {
		if got := call(c[0], c[1]); got != c[2] {
			t.Errorf("%s of %s is %s, not %s", c[0], c[1], got, c[2])
		}
	}
}
