package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/client"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/mcp"
	"github.com/capbroker/capbroker/internal/policy"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/internal/wasmtest"
)

const slugify = `{"locator":"text/slugify","input":{"text":"Private Words"}}`

// served is a real server with a queue of two: one call runs and one waits.
type served struct {
	*testing.T
	*Server
	bot, other, kim *client.Client
	spin, hello     ops.ExecuteRequest
	// stop drains the server, and returns its log.
	stop func() string
}

func serve(t *testing.T, config Config) *served {
	t.Parallel()
	s, dir := &served{T: t}, rig.TempDir(t)
	s.spin.Locator = "wasm:" + wasmtest.File(t, "spin.wasm", wasmtest.Command(wasmtest.Forever("")).Bytes())
	s.hello.Locator = "wasm:" + wasmtest.File(t, "hello.wasm", wasmtest.Print("hello").Bytes())
	rules := policy.Default
	for _, locator := range []string{s.spin.Locator, s.hello.Locator} {
		rules += fmt.Sprintf(`permit (principal, action == Action::"bind", resource) when { resource.name == %q };`, locator[len("wasm:"):])
	}
	s.ok(os.WriteFile(filepath.Join(dir, policy.FileName), []byte(rules), 0o600))
	b, err := broker.Open(broker.Config{Home: dir})
	s.ok(err)
	var log bytes.Buffer
	service := ops.New(b, ops.Config{Running: 1, Waiting: 1})
	config.Address, config.Log, config.Drain = "127.0.0.1:0", slog.New(slog.NewJSONHandler(&log, nil)), cmp.Or(config.Drain, time.Millisecond)
	config.MCP, err = mcp.New(t.Context(), service, mcp.Config{})
	s.ok(err)
	s.Server, err = Listen(b, service, config)
	s.ok(err)
	s.bot, s.other, s.kim = s.client("bot", "agent"), s.client("other", "agent"), s.client("kim", "approver")

	stop, drain := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- s.Serve(context.Background(), stop) }()
	s.stop = sync.OnceValue(func() string {
		drain()
		if err := <-done; err != nil {
			t.Error(err)
		}
		return log.String()
	})
	t.Cleanup(func() { s.stop(); _ = b.Close() })
	return s
}

func (s *served) client(name, role string) *client.Client {
	created, err := s.tokens.Create(name, role, time.Hour)
	s.ok(err)
	// A connection that is dialled and never used would hold up the drain.
	return &client.Client{URL: s.URL(), Token: created.Secret, HTTP: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}}
}

func (s *served) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *served) fails(err error, code fault.Code) {
	s.Helper()
	if !fault.Is(err, code) {
		s.Fatalf("got %v, want %s", err, code)
	}
}

func (s *served) holds(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Errorf("no %q in %.1500s", part, text)
		}
	}
}

// open sends "METHOD PATH" with headers that are "Name: value".
func (s *served) open(as *client.Client, line, body string, headers ...string) *http.Response {
	s.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(s.Context(), method, s.URL()+path, strings.NewReader(body))
	s.ok(err)
	request.Header.Set("Authorization", "Bearer "+as.Token)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	response, err := as.HTTP.Do(request)
	s.ok(err)
	return response
}

// raw returns the headers, a blank line and the body.
func (s *served) raw(status int, as *client.Client, line, body string, headers ...string) string {
	s.Helper()
	response := s.open(as, line, body, headers...)
	defer response.Body.Close()
	var text strings.Builder
	s.ok(response.Header.Write(&text))
	text.WriteString("\r\n")
	_, err := io.Copy(&text, response.Body)
	if s.ok(err); response.StatusCode != status {
		s.Errorf("%s %v: got %d, want %d: %.500s", line, headers, response.StatusCode, status, &text)
	}
	return text.String()
}

// spinning submits a call that never ends, and waits until its run has begun.
func (s *served) spinning() *client.Call {
	request := s.spin
	request.IdempotencyKey = "spin"
	call, err := s.bot.Submit(s.Context(), request)
	s.ok(err)
	for {
		if claim, err := s.feed.Log.Claim("bot", "spin"); claim != nil || err != nil {
			s.ok(err)
			return call
		}
		if now, err := s.bot.Get(s.Context(), call.ID); err != nil || now.State != client.Pending {
			s.Fatalf("got %+v, %v", now, err)
		}
		time.Sleep(10 * time.Millisecond)
	}
}
