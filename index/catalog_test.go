package index_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/index"
	"github.com/capbroker/capbroker/internal/errtest"
)

var must = errtest.Check

func write(t *testing.T, name, text string) string {
	must(t, os.MkdirAll(filepath.Dir(name), 0o700))
	must(t, os.WriteFile(name, []byte(text), 0o600))
	return name
}

// publish writes an index of the words that are refs, which links to the others.
func publish(t *testing.T, name, key string, words ...string) string {
	f := new(index.File)
	for _, word := range words {
		if strings.Contains(word, "@") {
			f.Contracts = append(f.Contracts, contract(word))
		} else {
			f.Indexes = append(f.Indexes, word)
		}
	}
	_, err := f.Write(name, key)
	must(t, err)
	return name
}

// resolves checks the "VERSION KIND" of an ability, or the code of the failure.
func resolves(t *testing.T, o index.Options, ref, want string) {
	t.Helper()
	entry, err := index.Open(t.Context(), o).Resolve(ref)
	if err != nil && string(fault.From(err).Code) != want {
		t.Errorf("%s: want %s, got %v", ref, want, err)
	} else if err == nil && fmt.Sprint(entry.Version, " ", entry.Source.Kind) != want {
		t.Errorf("%s: want %s, got %s of %v", ref, want, entry.Version, entry.Source)
	}
}

func TestTheFirstSourceWinsWithItsNewestRelease(t *testing.T) {
	dir := t.TempDir()
	publish(t, dir+"/project/.cap/index.json", "", "a/p@1.0.0")
	write(t, dir+"/project/src/main.go", "")
	publish(t, dir+"/linked.json", "", "a/i@9.0.0", "a/l@1.0.0", "first.json")
	o := index.Options{
		Project: dir + "/project/src", Cache: t.TempDir(),
		UserIndex: publish(t, dir+"/user.json", "", "a/p@2.0.0", "a/u@1.9.0", "a/u@1.10.0", "a/u@2.0.0-rc1"),
		Indexes:   []string{publish(t, dir+"/first.json", "", "a/u@3.0.0", "linked.json"), publish(t, dir+"/second.json", "", "a/i@1.0.0")},
	}
	for ref, want := range map[string]string{
		"a/p": "1.0.0 project", "a/p@2.0.0": "2.0.0 user", "a/u": "1.10.0 user", "a/i": "1.0.0 index", "a/l": "1.0.0 index",
		"a/u@1": "no_such_symbol", "A/p": "no_such_symbol",
	} {
		resolves(t, o, ref, want)
	}
	publish(t, o.UserIndex, "", "a/u@1.11.0")
	resolves(t, o, "a/u", "1.11.0 user")

	// A source that fails is not passed over, but has no say in what an earlier one holds.
	write(t, o.Indexes[0], "<html>")
	resolves(t, o, "a/i", "usage")
	resolves(t, o, "a/p", "1.0.0 project")
}

func TestAProjectCannotReachFurther(t *testing.T) {
	dir := t.TempDir()
	o := index.Options{Project: dir + "/project", Cache: t.TempDir()}
	write(t, dir+"/outside/capability.yaml", "{name: a/out, description: d}")
	write(t, dir+"/project/.cap/capabilities/in/capability.yaml", "{name: a/in, description: d}")
	must(t, os.Symlink(dir+"/outside", dir+"/project/.cap/capabilities/out"))
	resolves(t, o, "a/in", "0.0.0 project")
	resolves(t, o, "a/out", "usage")
	publish(t, dir+"/project/.cap/index.json", "", publish(t, dir+"/more.json", "", "a/more@1.0.0"))
	resolves(t, o, "a/more", "usage")
}

func TestBisectionFindsEveryID(t *testing.T) {
	f, dir := new(index.File), t.TempDir()
	for i := range 200 {
		c := contract(fmt.Sprintf("a/%d@1.0.%d", i/2, i%2))
		c.Description = strings.Repeat("tab\tand\nline ", i*i%997+1)
		f.Contracts = append(f.Contracts, c)
	}
	_, err := f.Write(dir+"/index.json", "")
	must(t, err)
	for source, err := range index.Open(t.Context(), index.Options{UserIndex: dir + "/index.json", Cache: dir}) {
		must(t, err)
		for i := range 110 {
			entries, err := source.Lookup(fmt.Sprint("a/", i))
			if want := 2 * (1 - i/100); len(entries) != want || err != nil {
				t.Fatalf("a/%d has %d versions: %v", i, len(entries), err)
			}
		}
	}
}

func TestAServedIndexIsCached(t *testing.T) {
	dir := t.TempDir()
	var asked atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		http.FileServer(http.Dir(dir)).ServeHTTP(w, r)
	}))
	defer server.Close()
	publish(t, dir+"/top.json", "", "more.json")
	publish(t, dir+"/more.json", "", "a/b@1.0.0")
	o := index.Options{Indexes: []string{server.URL + "/top.json"}, Cache: t.TempDir()}
	offline, refresh := o, o
	offline.Offline, refresh.Refresh = true, true

	resolves(t, offline, "a/b", "offline")
	resolves(t, o, "a/b", "1.0.0 index")
	publish(t, dir+"/more.json", "", "a/b@2.0.0")
	resolves(t, o, "a/b", "1.0.0 index")
	if asked.Load() != 2 {
		t.Errorf("the server was asked %d times", asked.Load())
	}
	resolves(t, refresh, "a/b", "2.0.0 index")

	server.Close()
	copies, _ := filepath.Glob(o.Cache + "/*")
	for _, name := range copies {
		must(t, os.Chtimes(name, time.Unix(0, 0), time.Unix(0, 0)))
	}
	resolves(t, offline, "a/b", "2.0.0 index")
	resolves(t, o, "a/b", "2.0.0 index")
	resolves(t, refresh, "a/b", "unavailable")
}

func TestFederationIsBounded(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"indexVersion":1,"indexes":["%sa","%[1]sb"]}`, r.URL.Path)
	}))
	defer server.Close()
	resolves(t, index.Options{Indexes: []string{server.URL + "/i"}, Cache: t.TempDir()}, "a/b", "too_large")
}

func keyPair(t *testing.T, key crypto.Signer) (private, public string) {
	save := func(der []byte, err error) string {
		must(t, err)
		return write(t, t.TempDir()+"/key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "KEY", Bytes: der})))
	}
	return save(x509.MarshalPKCS8PrivateKey(key)), save(x509.MarshalPKIXPublicKey(key.Public()))
}

func TestWithKeysEveryIndexMustBeSigned(t *testing.T) {
	_, edwards, _ := ed25519.GenerateKey(rand.Reader)
	p256, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	for _, keys := range [][2]crypto.Signer{{edwards, p256}, {p256, edwards}} {
		dir := t.TempDir()
		private, public := keyPair(t, keys[0])
		_, stranger := keyPair(t, keys[1])
		publish(t, dir+"/unsigned.json", "", "a/c@1.0.0")
		o := index.Options{Indexes: []string{publish(t, dir+"/index.json", private, "a/b@1.0.0", "unsigned.json")}, Cache: t.TempDir()}
		resolves(t, o, "a/c", "1.0.0 index")
		o.Keys = []string{stranger}
		resolves(t, o, "a/b", "bad_signature")
		o.Keys = append(o.Keys, public)
		resolves(t, o, "a/b", "1.0.0 index")
		resolves(t, o, "a/c", "bad_signature")
		publish(t, o.Indexes[0], "", "a/b@1.0.1")
		resolves(t, o, "a/b", "bad_signature")
	}
}
