package registrytest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Files maps names within a package to their text.
type Files map[string]string

// Entry is one member of a tarball.
type Entry struct {
	tar.Header
	Body string
}

// File is a regular file, named with the tarball's top folder.
func File(name, body string) Entry {
	return Entry{tar.Header{Name: name, Mode: 0o600, Size: int64(len(body))}, body}
}

// Tarball packs entries as they are, however wrong.
func Tarball(entries ...Entry) []byte {
	var packed bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	archive := tar.NewWriter(zipper)
	for _, entry := range entries {
		if err := archive.WriteHeader(&entry.Header); err != nil {
			panic(err)
		}
		_, _ = archive.Write([]byte(entry.Body))
	}
	archive.Close()
	zipper.Close()
	return packed.Bytes()
}

// Registry serves what was published to it.
type Registry struct {
	*httptest.Server

	mutex     sync.Mutex
	documents map[string][]byte
	releases  map[string]map[string]any
	requests  []string
	login     string
}

// New starts a registry that lasts as long as the test.
func New(t testing.TB) *Registry {
	r := &Registry{documents: map[string][]byte{}, releases: map[string]map[string]any{}}
	r.Server = httptest.NewServer(r)
	t.Cleanup(r.Close)
	return r
}

func (r *Registry) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.requests = append(r.requests, req.URL.Path)
	switch document, found := r.documents[req.URL.Path]; {
	case req.Header.Get("Authorization") != r.login:
		http.Error(w, "bad login "+req.Header.Get("Authorization"), http.StatusUnauthorized)
	case found:
		_, _ = w.Write(document)
	default:
		http.NotFound(w, req)
	}
}

// Require makes every request need this Authorization header.
func (r *Registry) Require(login string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.login = login
}

// Set serves a document at a path.
func (r *Registry) Set(path string, document []byte) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.documents[path] = document
}

// Requests lists the paths asked for since it was last called.
func (r *Registry) Requests() (paths []string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	paths, r.requests = r.requests, nil
	return paths
}

// Getenv gives the settings that select this registry.
func (r *Registry) Getenv(name string) string {
	return map[string]string{"NPM_CONFIG_REGISTRY": r.URL, "HOME": "/nonexistent"}[name]
}

// Publish adds NAME@VERSION as the latest release, and returns its tarball. fields
// continues its package.json. A package.json among files makes the tarball's differ.
func (r *Registry) Publish(id, fields string, files Files) []byte {
	at := strings.LastIndex(id, "@")
	name, version := id[:at], id[at+1:]
	text := strings.TrimSuffix(`{"name":"`+name+`","version":"`+version+`",`+fields, ",") + "}"
	entries := []Entry{File("package/package.json", text)}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		entries = append(entries, File("package/"+file, files[file]))
	}
	tarball := Tarball(entries...)
	sum := sha512.Sum512(tarball)
	release := map[string]any{"dist": map[string]any{
		"tarball": r.URL + "/tarballs/" + id, "integrity": "sha512-" + base64.StdEncoding.EncodeToString(sum[:]),
	}}
	dist := release["dist"].(map[string]any)
	if err := json.Unmarshal([]byte(text), &release); err != nil {
		panic(err)
	}
	maps.Copy(dist, release["dist"].(map[string]any))
	release["dist"] = dist

	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.releases[name] == nil {
		r.releases[name] = map[string]any{}
	}
	r.releases[name][version] = release
	r.documents["/tarballs/"+id] = tarball
	r.documents["/"+name], _ = json.Marshal(map[string]any{"dist-tags": map[string]string{"latest": version}, "versions": r.releases[name]})
	return tarball
}
