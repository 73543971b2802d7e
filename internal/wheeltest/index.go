package wheeltest

import (
	"bytes"
	_ "crypto/sha256" // go-digest needs the hash linked in
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/internal/wheel"
)

// Index is a simple index, with pages under /simple/ and files under /files/.
// Set its fields before its first request.
type Index struct {
	// URL is what to give as the index, once Serve has started it.
	URL string
	// HTML serves pages as HTML, not JSON.
	HTML bool
	// Metadata advertises and serves a .metadata file beside each wheel.
	Metadata bool

	server   *httptest.Server
	mu       sync.Mutex
	files    []listed
	requests []string
}

type listed struct {
	Wheel
	content []byte
}

// Serve starts an index on loopback until the test ends.
func Serve(t testing.TB, wheels ...Wheel) *Index {
	t.Helper()
	index := &Index{}
	index.Add(wheels...)
	index.server = httptest.NewServer(index)
	index.URL = index.server.URL + "/simple/"
	t.Cleanup(index.Close)
	return index
}

// Close stops the server that Serve started.
func (x *Index) Close() { x.server.Close() }

// Add publishes wheels, in place of any with the same file name.
func (x *Index) Add(wheels ...Wheel) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, w := range wheels {
		x.files = slices.DeleteFunc(x.files, func(old listed) bool { return old.Filename() == w.Filename() })
		x.files = append(x.files, listed{w, w.Bytes()})
	}
}

// Requests lists the paths that were asked for so far.
func (x *Index) Requests() []string {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Clone(x.requests)
}

func (x *Index) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x.mu.Lock()
	x.requests = append(x.requests, r.URL.Path)
	files := slices.Clone(x.files)
	x.mu.Unlock()

	var page []listed
	for _, file := range files {
		switch r.URL.Path {
		case "/simple/" + wheel.Normalize(file.Name) + "/":
			page = append(page, file)
		case "/files/" + file.Filename():
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(file.content))
			return
		case "/files/" + file.Filename() + ".provenance":
			_, _ = w.Write(file.Provenance)
			return
		case "/files/" + file.Filename() + ".metadata":
			if x.Metadata {
				_, _ = w.Write([]byte(file.Metadata()))
				return
			}
		}
	}
	switch {
	case page == nil:
		http.NotFound(w, r)
	case x.HTML:
		x.writeHTML(w, page)
	default:
		x.writeJSON(w, page)
	}
}

func (f listed) link() string   { return "../../files/" + url.QueryEscape(f.Filename()) }
func (f listed) sha256() string { return digest.SHA256.FromBytes(f.content).Encoded() }

func (x *Index) writeHTML(w http.ResponseWriter, page []listed) {
	var anchors strings.Builder
	for _, file := range page {
		fmt.Fprintf(&anchors, `<a href="%s#sha256=%s" data-requires-python="%s"`,
			file.link(), file.sha256(), html.EscapeString(file.RequiresPython))
		if file.Provenance != nil {
			fmt.Fprintf(&anchors, ` data-provenance="%s.provenance"`, file.link())
		}
		if file.Yanked {
			anchors.WriteString(` data-yanked=""`)
		}
		if x.Metadata {
			anchors.WriteString(` data-core-metadata="true"`)
		}
		fmt.Fprintf(&anchors, ">%s</a>\n", file.Filename())
	}
	w.Header().Set("Content-Type", "text/html")
	_, _ = w.Write([]byte(anchors.String()))
}

func (x *Index) writeJSON(w http.ResponseWriter, page []listed) {
	var files []map[string]any
	for _, file := range page {
		var provenance any
		if file.Provenance != nil {
			provenance = file.link() + ".provenance"
		}
		files = append(files, map[string]any{
			"filename": file.Filename(), "url": file.link(), "size": len(file.content),
			"hashes": map[string]string{"sha256": file.sha256()}, "requires-python": file.RequiresPython,
			"yanked": file.Yanked, "core-metadata": x.Metadata, "provenance": provenance,
		})
	}
	w.Header().Set("Content-Type", "application/vnd.pypi.simple.v1+json")
	_ = json.NewEncoder(w).Encode(map[string]any{"meta": map[string]string{"api-version": "1.1"}, "files": files})
}
