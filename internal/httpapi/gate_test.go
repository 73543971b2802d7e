package httpapi

import (
	"bytes"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// flushWatcher calls flushed at the point where a real server would wait for the rest of a request.
type flushWatcher struct {
	http.ResponseWriter
	flushed func()
}

func (w flushWatcher) Flush() { w.flushed() }

func TestAPeerThatStallsCannotHoldBackTheLogOfItsRefusal(t *testing.T) {
	var log bytes.Buffer
	s := &Server{config: Config{Log: slog.New(slog.NewTextHandler(&log, nil))}}
	w := flushWatcher{httptest.NewRecorder(), func() {
		if log.Len() == 0 {
			t.Error("the log waits for the peer")
		}
	}}
	s.gate(route{name: "any", outlivesDrain: true}).ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "http://other.example/", nil))
	if !strings.Contains(log.String(), "status=403") {
		t.Errorf("the log has %q", log.String())
	}
}
