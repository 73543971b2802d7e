package faulttest

import (
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/fault"
)

// Fault answers a request badly. next would have answered it well.
type Fault func(w http.ResponseWriter, r *http.Request, next http.Handler)

// stalled is in the hint for every kind of silence.
const stalled = "CAP_STALL_TIMEOUT"

// Each runs a subtest for each fault. attempt makes a new client meet it, and
// returns the error, which must name the fault. home must be left with no partial file.
func Each(t *testing.T, attempt func(t *testing.T, misbehave Fault) (home string, err error)) {
	for name, c := range map[string]struct {
		misbehave Fault
		says      string
	}{
		"silent": {func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }, stalled},
		"stall": {func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			half(w, r, next)
			<-r.Context().Done()
		}, stalled},
		"truncate": {half, "unexpected EOF"},
		"redirect": {func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			http.Redirect(w, r, r.URL.Path, http.StatusFound)
		}, "redirect"},
		"busy":  {limited("0"), "429"},
		"quota": {limited("3600"), "429"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.says == stalled {
				t.Setenv(stalled, "30ms")
			}
			home, err := attempt(t, c.misbehave)
			if !fault.Is(err, fault.Unavailable) || !strings.Contains(err.Error()+fault.From(err).Hint, c.says) || !strings.Contains(err.Error(), "127.0.0.1") {
				t.Errorf("got %v, want the server's address and %q", err, c.says)
			}
			err = filepath.WalkDir(filepath.Join(home, "store", "tmp"), func(path string, entry fs.DirEntry, err error) error {
				if err == nil && entry.Type().IsRegular() {
					return fmt.Errorf("%s was left", path)
				}
				return err
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
}

// half promises the whole answer, and sends the first half.
func half(w http.ResponseWriter, r *http.Request, next http.Handler) {
	r.Header.Del("Range")
	whole := httptest.NewRecorder()
	next.ServeHTTP(whole, r)
	maps.Copy(w.Header(), whole.Header())
	w.Header().Set("Content-Length", fmt.Sprint(whole.Body.Len()))
	_, _ = w.Write(whole.Body.Next(whole.Body.Len() / 2))
	_ = http.NewResponseController(w).Flush()
}

func limited(retryAfter string) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Retry-After", retryAfter)
		w.WriteHeader(http.StatusTooManyRequests)
	}
}
