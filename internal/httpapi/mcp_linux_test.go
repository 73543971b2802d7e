package httpapi

import (
	"context"
	"encoding/json"
	"net/http"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

type bearer string

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+string(b))
	return (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
}

// inEachVersion tries the last protocol with sessions, and the first without.
func inEachVersion(t *testing.T, test func(t *testing.T, version string)) {
	t.Parallel()
	for _, version := range []string{"2025-11-25", "2026-07-28"} {
		t.Run(version, func(t *testing.T) { test(t, version) })
	}
}

// overMCP gives a function that calls capability_execute, and gives its text or its error.
func (s *served) overMCP(version string) func(context.Context, any) string {
	transport := &sdk.StreamableClientTransport{Endpoint: s.URL() + mcpPath, HTTPClient: &http.Client{Transport: bearer(s.bot.Token)}}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(s.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
	s.ok(err)
	s.Cleanup(func() { session.Close() })
	return func(ctx context.Context, arguments any) string {
		result, err := session.CallTool(ctx, &sdk.CallToolParams{Name: "capability_execute", Arguments: arguments})
		if err != nil {
			return err.Error()
		}
		return result.Content[0].(*sdk.TextContent).Text
	}
}

// spinOverMCP returns once the run has begun.
func (s *served) spinOverMCP(ctx context.Context, execute func(context.Context, any) string) <-chan string {
	request, text := s.spin, make(chan string, 1)
	request.IdempotencyKey = "spin"
	go func() { text <- execute(ctx, request) }()
	for len(text) == 0 {
		claim, err := s.feed.Log.Claim("bot", "spin")
		if s.ok(err); claim != nil {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	return text
}

func TestTheEndOfADrainGivesAnMCPResult(t *testing.T) {
	inEachVersion(t, func(t *testing.T, version string) {
		s := serve(t, Config{})
		text := s.spinOverMCP(t.Context(), s.overMCP(version))
		s.stop()
		s.holds(<-text, `"state":"cancelled"`, `"receiptId"`)
	})
}

func TestADrainRefusesOnlyNewRuns(t *testing.T) {
	inEachVersion(t, func(t *testing.T, version string) {
		s := serve(t, Config{Drain: time.Hour})
		execute := s.overMCP(version)
		var done struct{ ReceiptID string }
		s.ok(json.Unmarshal([]byte(execute(t.Context(), json.RawMessage(slugify))), &done))
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		s.spinOverMCP(ctx, execute)
		go s.stop()
		<-s.draining
		s.holds(execute(t.Context(), s.hello), `"code":"draining"`)
		_, err := s.bot.Receipt(t.Context(), done.ReceiptID)
		s.ok(err)
		s.holds(s.raw(200, s.kim, "GET /metrics", ""), `cap_http_runs_total{state="completed"} 1`)
		cancel()
		s.holds(s.stop(), `"receiptId":"`+done.ReceiptID, `"code":"draining"`, `"operation":"execute","actor":"bot","state":"cancelled"`)
	})
}
