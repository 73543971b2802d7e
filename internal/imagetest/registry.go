package imagetest

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
)

// Registry is an in-process registry on loopback.
type Registry struct {
	// Host is its HOST:PORT.
	Host string

	server  *httptest.Server
	content http.Handler

	mu        sync.Mutex
	intercept Interceptor
	requests  []string
}

// Interceptor answers a request in a registry's place, or passes it to next.
type Interceptor func(w http.ResponseWriter, r *http.Request, next http.Handler)

// NewRegistry starts an empty registry, which stops when the test ends.
func NewRegistry(t testing.TB) *Registry {
	r := &Registry{content: registry.New(registry.Logger(log.New(io.Discard, "", 0)))}
	r.server = httptest.NewServer(http.HandlerFunc(r.serve))
	r.Host = r.server.Listener.Addr().String()
	t.Cleanup(r.Stop)
	return r
}

func (r *Registry) serve(w http.ResponseWriter, req *http.Request) {
	r.mu.Lock()
	r.requests = append(r.requests, req.URL.Path)
	intercept := r.intercept
	r.mu.Unlock()
	if intercept == nil {
		r.content.ServeHTTP(w, req)
		return
	}
	intercept(w, req, r.content)
}

// Stop takes the registry down.
func (r *Registry) Stop() { r.server.Close() }

// Intercept puts logins or faults in front of later requests; nil removes them.
func (r *Registry) Intercept(intercept Interceptor) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.intercept = intercept
}

// Requests lists the paths that clients have asked for.
func (r *Registry) Requests() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// Push stores a manifest or an index, and all beneath it, as "REPOSITORY:TAG".
// It returns "HOST/REPOSITORY:TAG". Pushes are neither intercepted nor listed.
func (r *Registry) Push(t testing.TB, name string, manifest Blob) string {
	t.Helper()
	repository, tag, _ := strings.Cut(name, ":")
	send := func(method, target string, blob Blob) {
		req := httptest.NewRequestWithContext(t.Context(), method, "/v2/"+repository+target, bytes.NewReader(blob.Bytes))
		req.Header.Set("Content-Type", blob.MediaType)
		answer := httptest.NewRecorder()
		r.content.ServeHTTP(answer, req)
		if answer.Code != http.StatusCreated {
			t.Fatalf("push %s%s: %d %s", repository, target, answer.Code, answer.Body)
		}
	}
	for _, blob := range manifest.All() {
		if len(blob.Children) > 0 {
			send(http.MethodPut, "/manifests/"+blob.Digest.String(), blob)
		} else {
			send(http.MethodPost, "/blobs/uploads/?digest="+blob.Digest.String(), blob)
		}
	}
	send(http.MethodPut, "/manifests/"+tag, manifest)
	return r.Host + "/" + name
}
