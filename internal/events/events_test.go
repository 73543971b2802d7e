package events

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/errtest"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
)

var check = errtest.Check

func newFeed(t *testing.T, records int) *Feed {
	log, err := ledger.Open(t.TempDir())
	check(t, err)
	t.Cleanup(func() { _ = log.Close() })
	feed := &Feed{Log: log, Cursors: t.TempDir()}
	for range records {
		add(t, feed)
	}
	return feed
}

func add(t *testing.T, feed *Feed) {
	check(t, feed.Log.AddToken(receipts.Token{ID: receipts.NewID(), Name: "bot"}))
}

// deliver is one life of a server that is told to stop at once.
func deliver(t *testing.T, feed *Feed, sink Sink) (behind int64) {
	delivery, err := feed.Open(sink)
	check(t, err)
	defer delivery.Close()
	if _, err := feed.Open(sink); !fault.Is(err, fault.Conflict) {
		t.Errorf("a second delivery to one sink gave %v", err)
	}
	finish := make(chan struct{})
	close(finish)
	delivery.Run(t.Context(), finish, slog.New(slog.DiscardHandler))
	behind, err = delivery.Behind()
	check(t, err)
	return behind
}

func TestFileResumesAfterATornLine(t *testing.T) {
	feed, path := newFeed(t, 2), filepath.Join(t.TempDir(), "events")
	sink, err := File(path)
	check(t, err)
	check(t, os.WriteFile(path, []byte(`{"specv`), 0o600))
	deliver(t, feed, sink)
	add(t, feed)
	deliver(t, feed, sink)
	written, err := os.ReadFile(path)
	check(t, err)
	lines := strings.Split(strings.TrimSpace(string(written)), "\n")[1:]
	if len(lines) != 3 {
		t.Fatalf("got %s", written)
	}
	for i, line := range lines {
		var event Event
		check(t, json.Unmarshal([]byte(line), &event))
		if event.Sequence != fmt.Sprintf("%020d", i) || event.Type != "cap.token" || event.SpecVersion != "1.0" {
			t.Errorf("line %d is %s", i, line)
		}
	}
	shorter := newFeed(t, 1)
	shorter.Cursors = feed.Cursors
	if _, err := shorter.Open(sink); !fault.Is(err, fault.Integrity) {
		t.Errorf("a cursor past the log's end gave %v", err)
	}
}

func TestWebhookSkipsNothing(t *testing.T) {
	answers, seen, finish := []int{204, 500, 307, 200, 200}, make(chan string, 8), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var event Event
		if _, password, _ := r.BasicAuth(); json.NewDecoder(r.Body).Decode(&event) != nil || password != "hush" {
			t.Error("the request is malformed")
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(answers[len(seen)])
		if seen <- event.Sequence[19:]; len(seen) == len(answers) {
			close(finish)
		}
	}))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "url")
	check(t, os.WriteFile(file, []byte("\ufeff"+strings.Replace(server.URL, "//", "//cap:hush@", 1)+"/hush\r\n"), 0o600))
	sink, err := Webhook("@" + file)
	check(t, err)
	if strings.Contains(sink.Name, "hush") {
		t.Errorf("the name is %s", sink.Name)
	}
	feed := newFeed(t, 3)
	if behind := deliver(t, feed, sink); behind != 2 {
		t.Fatalf("%d events are left after a failure", behind)
	}

	delivery, err := feed.Open(sink)
	check(t, err)
	defer delivery.Close()
	delivery.Run(t.Context(), finish, slog.New(slog.DiscardHandler))
	close(seen)
	var got []string
	for sequence := range seen {
		got = append(got, sequence)
	}
	if want := []string{"0", "1", "1", "1", "2"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestWebhookAddresses(t *testing.T) {
	for address, valid := range map[string]bool{
		"https://hooks.example/x": true, "http://[::1]:9/x": true, "http://localhost/x": true,
		"http://hooks.example/x": false, "http://localhost.example": false, "file:///x": false, "hooks.example": false,
	} {
		if _, err := Webhook(address); (err == nil) != valid {
			t.Errorf("%s: got %v", address, err)
		}
	}
}
