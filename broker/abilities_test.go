package broker_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/index"
)

func TestAServedIndexCannotNameFiles(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	for _, locator := range []string{"wasm:./x.wasm", "folder:" + dir, " PYPI:" + dir + "/x-1-py3-none-any.whl"} {
		f := index.File{Contracts: []*index.Contract{{
			SpecVersion: index.SpecVersion, ID: "a/b", Version: "1.0.0", Name: "b", Description: "Names a file.",
			Metadata: index.Metadata{Locator: locator, Digest: digest.FromString("")},
		}}}
		if _, err := f.Write(dir+"/served.json", ""); err != nil {
			t.Fatal(err)
		}
		b, err := broker.Open(broker.Config{Home: t.TempDir(), AbilityIndexes: []string{server.URL + "/served.json"}})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := b.Inspect(t.Context(), broker.Target{Locator: "a/b"}); !fault.Is(err, fault.PolicyDenied) {
			t.Errorf("%s: %v", locator, err)
		}
		_ = b.Close()
	}
}
