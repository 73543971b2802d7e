package mcp_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/internal/mcp"
)

const (
	slugify = `{"locator":"text/slugify","input":{"text":"A b"}}`
	ping    = `{"jsonrpc":"2.0","id":"ping","method":"ping"}`
	// stateless is the _meta of a client that has no session, and opens links.
	stateless = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"elicitation":{"url":{}}}}`
)

func initialize(version string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":%q,"capabilities":{"elicitation":{}},"clientInfo":{"name":"test","version":"1"}}}`, version)
}

func execute(id, arguments string, more ...string) string {
	params := append([]string{`"name":"capability_execute"`, `"arguments":` + arguments}, more...)
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":"tools/call","params":{%s}}`, id, strings.Join(params, ","))
}

func (s site) holds(reply string, parts ...string) string {
	for _, part := range parts {
		if s.Helper(); !strings.Contains(reply, part) {
			s.Errorf("%.1000s lacks %.100s", reply, part)
		}
	}
	return reply
}

// wire is a client on stdio that writes its own lines.
type wire struct {
	in  io.WriteCloser
	out *bufio.Reader
}

func (s site) dial() wire {
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	go func() { serverOut.CloseWithError(s.server.ServeStdio(s.Context(), "bot", serverIn, serverOut)) }()
	return wire{clientOut, bufio.NewReader(clientIn)}
}

func (w wire) ask(lines ...string) string {
	fmt.Fprintln(w.in, strings.Join(lines, "\n"))
	reply, _ := w.out.ReadString('\n')
	return reply
}

func TestEachVersionIsNegotiatedAndServed(t *testing.T) {
	t.Parallel()
	for asked, agreed := range map[string]string{
		"2024-11-05": "2024-11-05", "2025-03-26": "2025-03-26", "2025-06-18": "2025-06-18", "2025-11-25": "2025-11-25", "2099-01-01": "2025-11-25",
	} {
		s := newSite(t, broker.Config{})
		w := s.dial()
		s.holds(w.ask(initialize(asked)), `"protocolVersion":"`+agreed)
		s.holds(w.ask(`{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{"cursor":"made up"}}`), "-32602")
		s.holds(w.ask(execute("2", granted)), `"id":1,"method":"elicitation/create"`)
		s.holds(w.ask(`{"jsonrpc":"2.0","id":1,"error":{"code":-32603,"message":"no window"}}`), `"id":2,"result"`, "cap approve")
	}
}

func TestABatchGetsOneReply(t *testing.T) {
	t.Parallel()
	s := newSite(t, broker.Config{})
	w, notice := s.dial(), `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	w.ask(initialize("2025-03-26"))
	var replies []json.RawMessage
	s.must(json.Unmarshal([]byte(w.ask("["+notice+"]", "["+execute("1", slugify)+",7,"+notice+","+ping+"]")), &replies))
	if len(replies) != 3 {
		t.Fatalf("the replies are %s", replies)
	}
	s.holds(string(replies[0]), `"id":1,`, `"structuredContent":{"state":"completed"`)
	s.holds(string(replies[1]), "-32600")
	s.holds(string(replies[2]), `"id":"ping","result"`)
}

func TestARefusalHasTheIDThatCanBeRead(t *testing.T) {
	t.Parallel()
	s := newSite(t, broker.Config{})
	w := s.dial()
	for line, want := range map[string]string{
		`{"id":"a","method":"ping"}`:                       `"id":"a","error":{"code":-32600`,
		`{"jsonrpc":"2.0","id":1,"method":"ping","params"`: `"id":1,"error":{"code":-32700`,
		`{"jsonrpc":"2.0","id":1.5,"method":"ping"}`:       `"id":1.5,"error":{"code":-32600`,
		`{"jsonrpc":"2.0","id":null,"method":"ping"}`:      `"2.0","error":{"code":-32600`,
		`{"id":1,"result":{}}`:                             `"2.0","error":{"code":-32600`,
		execute("2", strings.Repeat("[", 10_001)):          `"id":2,"error":{"code":-32700`,
	} {
		s.holds(w.ask(line), want)
	}
}

func TestACancelledCallIsNotAnswered(t *testing.T) {
	t.Parallel()
	s := newSite(t, broker.Config{})
	w := s.dial()
	w.ask(initialize("2025-11-25"))
	s.holds(w.ask(execute(`"slow"`, granted)), "elicitation/create")
	s.holds(w.ask(execute(`"slow"`, slugify)), "still open")
	fmt.Fprintln(w.in, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"slow"}}`)
	s.must(w.in.Close())
	if rest, _ := io.ReadAll(w.out); strings.Contains(string(rest), `"slow"`) {
		t.Errorf("it was answered: %s", rest)
	}
}

func TestDeepArgumentsReachTheToolAsTheyWereSent(t *testing.T) {
	t.Parallel()
	s := newSite(t, broker.Config{})
	input := `{"text" : "<\u0061>", "deep":` + strings.Repeat("[", 2000) + strings.Repeat("]", 2000) + "}"
	call := execute("1", `{"locator":"native:text/slugify","input":`+input+`}`, stateless)
	for _, reply := range []string{s.post(s.Context(), call, modern...).Body.String(), s.dial().ask(call)} {
		s.holds(reply, `"inputDigest":"`+digest.FromString(input).String())
	}
}

var modern = []string{"Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", "capability_execute"}

func (s site) handler() http.Handler {
	return s.server.Handler(func(*http.Request) ops.Caller { return ops.Caller{Actor: "bot", Role: ops.Agent} }, s.hooks)
}

func (s site) post(ctx context.Context, body string, headers ...string) *httptest.ResponseRecorder {
	return postTo(ctx, s.handler(), body, headers...)
}

func postTo(ctx context.Context, handler http.Handler, body string, headers ...string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequestWithContext(ctx, http.MethodPost, "/", strings.NewReader(body)), httptest.NewRecorder()
	for pair := range slices.Chunk(append([]string{"Content-Type", "application/json", "Accept", "*/*"}, headers...), 2) {
		request.Header.Set(pair[0], pair[1])
	}
	handler.ServeHTTP(response, request)
	return response
}

func TestBadRequestsOverHTTP(t *testing.T) {
	t.Parallel()
	s := newSite(t, broker.Config{})
	for want, response := range map[string]*httptest.ResponseRecorder{
		"Mcp-Session-Id":       s.post(t.Context(), execute("1", slugify)),
		"-32020":               s.post(t.Context(), execute("1", slugify, stateless)),
		"-32022":               s.post(t.Context(), execute("1", slugify, strings.Replace(stateless, "2026", "2099", 1)), append(modern, modern[0], "2099-07-28")...),
		"Unsupported protocol": s.post(t.Context(), initialize("2025-11-25"), modern[0], "1999-01-01"),
		`"id":1.5,"error"`:     s.post(t.Context(), execute("1.5", slugify, stateless), modern...),
	} {
		if s.holds(response.Body.String(), want); response.Code != http.StatusBadRequest {
			t.Errorf("%s came with the status %d", want, response.Code)
		}
	}
}

func TestHangingUpInASessionCancelsNothing(t *testing.T) {
	t.Parallel()
	s, ended := newSite(t, broker.Config{}), make(chan error, 1)
	s.hooks.Answered = func(_ ops.Caller, _ *ops.Operation, _ any, err error) { ended <- err }
	handler := s.handler()
	session := postTo(t.Context(), handler, initialize("2025-11-25")).Header().Get("Mcp-Session-Id")
	gone, hangUp := context.WithCancel(t.Context())
	hangUp()
	postTo(gone, handler, execute("1", slugify), "Mcp-Session-Id", session)
	s.must(<-ended)
}

func TestAQuestionWithNoAnswerIsAskedAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t, broker.Config{})
	s.hooks.ApprovalPage = func(id string) string { return "http://localhost/" + id }
	first := s.holds(s.post(t.Context(), execute("1", granted, stateless), modern...).Body.String(), `"mode":"url"`)
	_, state, _ := strings.Cut(first, `"requestState":"`)
	state, _, _ = strings.Cut(state, `"`)
	again := s.post(t.Context(), execute("1", granted, stateless, `"requestState":"`+state+`"`), modern...).Body.String()
	if again != first || strings.Contains(first, "elicitationId") {
		t.Errorf("it asked\n%s\nand then\n%s", first, again)
	}
}

func FuzzStdio(f *testing.F) {
	f.Add(initialize("2025-03-26") + "\n[" + ping + "," + ping + `,{"id":1.5,"method":1},[]]` + "\n" + `{"method":"a","id":"\ud800","params":{"arguments":[`)
	b, err := broker.Open(broker.Config{Home: f.TempDir()})
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { b.Close() })
	service := ops.New(b, ops.Config{Offline: true})
	f.Fuzz(func(t *testing.T, lines string) {
		server, err := mcp.New(t.Context(), service, mcp.Config{})
		site{T: t}.must(err)
		replies, out := io.Pipe()
		go func() { out.CloseWithError(server.ServeStdio(t.Context(), "bot", strings.NewReader(lines), out)) }()
		all, err := io.ReadAll(replies)
		site{T: t}.must(err)
		for line := range bytes.Lines(all) {
			if !json.Valid(line) || !utf8.Valid(line) {
				t.Errorf("%q is not a message", line)
			}
		}
	})
}
