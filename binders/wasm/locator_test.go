package wasm

import (
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
)

var pin = digest.FromString("module")

func TestLocators(t *testing.T) {
	for text, want := range map[string]string{
		"./x.wasm":                        "x.wasm x",
		"build/x.wasm":                    "x.wasm x",
		"X.WASM":                          "X.WASM X.WASM",
		"/home/me/a:b/tool":               "./tool tool",
		"../my tool.wasm@" + pin.String(): "my tool.wasm my tool",
		"https://me:secret@a.example/d/x.wasm?token=secret#sha256=" + pin.Encoded(): "https://a.example/d/x.wasm x",
		"http://127.0.0.1:8/":              "http://127.0.0.1:8/ module",
		"http://[::1]/x":                   "http://[::1]/x x",
		"a.example/team/x.wasm:1":          "a.example/team/x.wasm x",
		"a.example/x.wasm@" + pin.String(): "a.example/x.wasm x",
		"a.example/team/x":                 "a.example/team/x x",
		"localhost:5000/x@" + pin.String(): "localhost:5000/x x",
		"team/x:1":                         "docker.io/team/x x",
	} {
		if loc, err := parseLocator("wasm:" + text); err != nil || loc.name()+" "+loc.program() != want {
			t.Errorf("%s: got %q %q, %v; want %s", text, loc.name(), loc.program(), err, want)
		}
	}
}

func TestBadLocatorsKeepTheirSecrets(t *testing.T) {
	for _, text := range []string{
		"", "build/tool", "x.wasm@sha256:abc", "ftp://a.example/x.wasm", "https:///x.wasm", "https://me:secret@a.example:port/",
		"http://me:secret@a.example/x.wasm?secret", "http://127.0.0.1.example/x.wasm", "http://10.0.0.1/x.wasm",
		"me:secret@a.example/x:1",
	} {
		if _, err := parseLocator("wasm:" + text); !fault.Is(err, fault.Usage) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func FuzzImmutableArtifactIsALocator(f *testing.F) {
	for _, seed := range []string{"./x.wasm", "/a/b", "https://u:p@a.example/x?q", "a.example/x:1", "x.wasm@" + pin.String()} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		loc, err := parseLocator("wasm:" + text)
		if err != nil {
			return
		}
		if again, err := parseLocator("wasm:" + loc.name() + "@" + pin.String()); err != nil || again.pin != pin || again.name() != loc.name() {
			t.Errorf("%q came back as %q, %v", loc.name(), again.name(), err)
		}
	})
}

func FuzzManifest(f *testing.F) {
	f.Add([]byte(`{"layers":[{"mediaType":"application/wasm","digest":"` + pin + `"}]}`))
	f.Add([]byte(`{"manifests":[{"platform":{"os":"wasip1"}}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		listed, err := parseManifest(text)
		if err != nil {
			return
		}
		if chosen, err := listed.choose("module"); err == nil && chosen.Digest.Validate() != nil {
			t.Errorf("chose %q", chosen.Digest)
		}
	})
}
