package index_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/index"
)

func newKey(t *testing.T) (private, public string) {
	_, key, _ := ed25519.GenerateKey(rand.Reader)
	return keyPair(t, key)
}

// keep returns a function that puts an index's files back as they are now.
func keep(t *testing.T, name string, suffixes ...string) (restore func()) {
	files := map[string]string{}
	for _, suffix := range suffixes {
		saved, err := os.ReadFile(name + suffix)
		must(t, err)
		files[name+suffix] = string(saved)
	}
	return func() {
		for name, saved := range files {
			must(t, os.Rename(write(t, name+".new", saved), name))
		}
	}
}

func TestASignedIndexCannotBeRolledBack(t *testing.T) {
	for _, served := range []bool{false, true} {
		private, public := newKey(t)
		dir := t.TempDir()
		name := publish(t, dir+"/index.json", private, "a/b@1.0.0")
		o := index.Options{Indexes: []string{name}, Keys: []string{public}, Cache: t.TempDir(), Seen: t.TempDir(), Refresh: true}
		if served {
			server := httptest.NewServer(http.FileServer(http.Dir(dir)))
			defer server.Close()
			o.Indexes[0] = server.URL + "/index.json"
		}
		first, firstUndated := keep(t, name, "", ".sig", ".issued"), keep(t, name, "", ".sig")
		undate := func() { must(t, os.Remove(name+".issued")) }
		undate()
		resolves(t, o, "a/b", "1.0.0 index")

		publish(t, name, private, "a/b@2.0.0")
		second := keep(t, name, "", ".sig", ".issued")
		resolves(t, o, "a/b", "2.0.0 index")
		redate := func() {
			saved, _ := os.ReadFile(name + ".issued")
			write(t, name+".issued", strings.Replace(string(saved), `"issued":"2`, `"issued":"3`, 1))
		}
		for _, change := range []func(){firstUndated, first, redate, undate, func() { o.Cache = t.TempDir() }} {
			change()
			resolves(t, o, "a/b", "integrity")
		}
		second()
		resolves(t, o, "a/b", "2.0.0 index")

		// The publisher means it, and has a clock that shows the year 2000.
		synctest.Test(t, func(t *testing.T) { publish(t, name, private, "a/b@1.0.0") })
		resolves(t, o, "a/b", "1.0.0 index")
		second()
		_, err := index.Open(t.Context(), o).Resolve("a/b")
		if !fault.Is(err, fault.Integrity) {
			t.Fatalf("the withdrawn index gave %v", err)
		}
		// The reader means it.
		_, record, _ := strings.Cut(fault.From(err).Hint, "delete ")
		must(t, os.Remove(record))
		resolves(t, o, "a/b", "2.0.0 index")

		// The same bytes, issued again, outdate what the reader never saw.
		publish(t, name, private, "a/b@3.0.0")
		missed := keep(t, name, "", ".sig", ".issued")
		publish(t, name, private, "a/b@2.0.0")
		resolves(t, o, "a/b", "2.0.0 index")
		missed()
		resolves(t, o, "a/b", "integrity")

		private, o.Keys[0] = newKey(t)
		publish(t, name, private, "a/b@0.1.0")
		undate()
		resolves(t, o, "a/b", "0.1.0 index")
	}
}
