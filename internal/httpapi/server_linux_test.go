package httpapi

import (
	"bufio"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/client"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/events"
	"github.com/capbroker/capbroker/receipts"
)

func TestGate(t *testing.T) {
	s := serve(t, Config{Hosts: []string{"broker.example"}})
	nobody := &client.Client{HTTP: s.bot.HTTP}
	for _, r := range append(s.routes(), route{method: "POST", path: mcpPath, roles: []ops.Role{ops.Agent}}) {
		public := slices.Contains([]string{"/healthz", "/readyz", "/.well-known/cap", "/openapi.json", checkpointPath, keysPath}, r.path)
		s.raw(map[bool]int{true: 200, false: 401}[public], nobody, r.method+" "+r.path, "")
	}
	for header, status := range map[string]int{
		"Host: rebound.example": 403, "Host: localhost.rebound.example:80": 403, "Host: Broker.example:443": 200, "Host: [::1]:7411": 200,
		"Origin: https://site.example": 403, "Origin: null": 403, "Origin: http://127.0.0.1:1": 403, "Origin: " + s.URL(): 200,
		"Authorization: bearer  " + s.bot.Token: 200, "Authorization: Basic " + s.bot.Token: 401, "Idempotency-Key: ": 400,
	} {
		s.raw(status, s.bot, "POST /v1/execute", slugify, header)
	}
	s.raw(403, s.bot, "POST /v1/approve", `{"id":"a"}`)
	s.raw(403, s.kim, "POST /v1/execute", slugify)
	s.raw(403, s.bot, "GET /metrics", "")
	s.raw(400, s.bot, "POST /v1/execute", `{"locator":"text/slugify","actor":"root"}`)
	s.raw(413, s.bot, "POST /v1/execute", strings.Repeat(" ", ops.MostRequestBytes+1))
	s.raw(404, s.bot, "GET /"+s.bot.Token, "")
	s.holds(s.raw(405, s.bot, "GET /v1/execute", ""), "Allow: POST")
	s.holds(s.raw(200, s.kim, "GET /metrics", ""), `cap_http_runs_total{state="completed"} 4`, `duration_seconds_bucket{route="mcp",le="+Inf"} 1`)

	_, err := s.broker.RevokeTokens("bot")
	s.ok(err)
	s.holds(s.raw(401, s.bot, "POST /v1/execute", slugify), "revoked", "Www-Authenticate: Bearer")
	log := s.stop()
	s.holds(log, `"actor":"bot"`, `"receiptId"`)
	if strings.Contains(log, s.bot.Token) || strings.Contains(strings.ToLower(log), "private") {
		t.Errorf("the log holds a token or a payload: %s", log)
	}
}

func TestAClientRefusesAndRevokes(t *testing.T) {
	s, ctx := serve(t, Config{}), t.Context()
	request := s.hello
	request.Grants.Env = map[string]string{"A": "b"}
	ask := func() string {
		refused, err := s.bot.Execute(ctx, request)
		s.fails(err, fault.ApprovalRequired)
		return refused.Receipt.ID
	}
	id := ask()
	_, err := s.kim.Refuse(ctx, ops.RefuseRequest{ID: id})
	s.ok(err)
	_, err = s.kim.Approve(ctx, ops.ApproveRequest{ID: id})
	s.fails(err, fault.Conflict)

	approval, err := s.kim.Approve(ctx, ops.ApproveRequest{ID: ask()})
	s.ok(err)
	_, err = s.kim.Revoke(ctx, approval.ID)
	s.ok(err)
	ask()
}

func TestApprovalAndIdempotency(t *testing.T) {
	s, ctx := serve(t, Config{}), t.Context()
	request := s.hello
	request.Grants.Env = map[string]string{"A": "b"}
	refused, err := s.bot.Execute(ctx, request)
	s.fails(err, fault.ApprovalRequired)
	_, err = s.other.Receipt(ctx, refused.Receipt.ID)
	s.fails(err, fault.NotFound)
	_, err = s.bot.Receipt(ctx, refused.Receipt.ID)
	s.ok(err)
	_, err = s.kim.Reconcile(ctx, ops.ReconcileRequest{ID: refused.Receipt.ID, State: receipts.Failed})
	s.fails(err, fault.Conflict)
	_, err = s.kim.Approve(ctx, ops.ApproveRequest{ID: refused.Receipt.ID})
	s.ok(err)
	if plan, err := s.bot.Plan(ctx, request); err != nil || plan.Approval.Approver != "kim" {
		t.Fatalf("got %+v, %v", plan, err)
	}
	if result, err := s.bot.Execute(ctx, request); err != nil || result.Stdout != "hello" {
		t.Fatalf("got %+v, %v", result, err)
	}
	if found, err := s.bot.Search(ctx, broker.FindQuery{Text: "slugify"}); err != nil || len(found.Matches) == 0 {
		t.Fatalf("got %+v, %v", found, err)
	}

	s.holds(s.raw(200, s.bot, "POST /v1/execute", slugify, "Idempotency-Key: k"), "private-words")
	s.holds(s.raw(200, s.bot, "POST /v1/execute", slugify, `Idempotency-Key: "k"`), `"replayed":true`)
	s.holds(s.raw(200, s.other, "POST /v1/execute", slugify, "Idempotency-Key: k"), "private-words")
	s.raw(409, s.bot, "POST /v1/execute", strings.Replace(slugify, "Words", "", 1), "Idempotency-Key: k")
	if page, err := s.other.Receipts(ctx, ops.ReceiptsRequest{}); err != nil || len(page.Receipts) != 1 {
		t.Fatalf("got %+v, %v", page, err)
	}
}

func TestAnApprovalEndsWithItsApproversToken(t *testing.T) {
	s, ctx := serve(t, Config{}), t.Context()
	request := s.hello
	request.Grants.Env = map[string]string{"A": "b"}
	refused, _ := s.bot.Execute(ctx, request)
	_, err := s.kim.Approve(ctx, ops.ApproveRequest{ID: refused.Receipt.ID, Standing: true})
	s.ok(err)
	_, err = s.bot.Execute(ctx, request)
	s.ok(err)
	_, err = s.broker.RevokeTokens("kim")
	s.ok(err)
	_, err = s.bot.Execute(ctx, request)
	s.fails(err, fault.ApprovalRequired)
}

func TestOverloadAndCancel(t *testing.T) {
	s, ctx := serve(t, Config{}), t.Context()
	running := s.spinning()
	waiting, err := s.bot.Submit(ctx, s.hello)
	s.ok(err)
	s.holds(s.raw(429, s.bot, "POST /v1/execute", slugify), "Retry-After: 1")
	_, err = s.other.Cancel(ctx, running.ID)
	s.fails(err, fault.NotFound)

	cancelled, err := s.bot.Cancel(ctx, running.ID)
	s.ok(err)
	if receipt, err := s.bot.Receipt(ctx, cancelled.ReceiptID); err != nil || receipt.State != receipts.Cancelled {
		t.Fatalf("got %+v, %v", receipt, err)
	}
	if result, err := s.bot.Wait(ctx, waiting.ID); err != nil || result.Stdout != "hello" {
		t.Fatalf("got %+v, %v", result, err)
	}
	if late, err := s.bot.Cancel(ctx, waiting.ID); err != nil || late.State != receipts.Completed {
		t.Fatalf("got %+v, %v", late, err)
	}
}

func TestDrainLetsCallsFinish(t *testing.T) {
	s := serve(t, Config{Drain: time.Hour})
	running := s.spinning()
	waiting, err := s.bot.Submit(t.Context(), s.hello)
	s.ok(err)
	go s.stop()
	<-s.draining
	s.raw(503, s.bot, "GET /readyz", "")
	s.holds(s.raw(503, s.bot, "POST /v1/execute", slugify), "Retry-After")
	_, err = s.bot.Cancel(t.Context(), running.ID)
	s.ok(err)
	s.holds(s.stop(), waiting.ID+`","actor":"bot","state":"completed"`)
}

func TestDrainCancelsWhatRemains(t *testing.T) {
	path := filepath.Join(t.TempDir(), "events")
	sink, err := events.File(path)
	if err != nil {
		t.Fatal(err)
	}
	s := serve(t, Config{Sinks: []events.Sink{sink}})
	s.spinning()
	s.stop()
	written, err := os.ReadFile(path)
	s.ok(err)
	s.holds(string(written), `"type":"cap.run.cancelled"`)
}

func TestEvents(t *testing.T) {
	s := serve(t, Config{})
	for _, as := range []*client.Client{s.other, s.bot, s.other, s.bot} {
		s.raw(200, as, "POST /v1/execute", slugify)
	}
	var seen []int64
	for event, err := range s.bot.Events(t.Context(), 0) {
		if err != nil {
			break
		}
		s.holds(event.Type+string(event.Data), "cap.run.completed", `"actor":"bot"`)
		switch seen = append(seen, event.Position); len(seen) {
		case 2: // a run that the server knows nothing of
			_, err = s.broker.Run(t.Context(), broker.Call{Target: broker.Target{Locator: s.hello.Locator, Actor: "bot"}})
		case 3:
			_, err = s.broker.RevokeTokens("bot")
		}
		s.ok(err)
	}
	s.holds(fmt.Sprint(seen), "[5 7 8]")

	s.raw(400, s.kim, "GET /v1/events?from=99", "")
	response := s.open(s.kim, "GET /v1/events?from=0", "", "Last-Event-ID: 8")
	defer response.Body.Close()
	var lines []string
	for scanner := bufio.NewScanner(response.Body); len(lines) < 4 && scanner.Scan(); {
		lines = append(lines, scanner.Text())
	}
	s.holds(strings.Join(lines, "\n"), "id: 8\n\nid: 9\ndata: {", `"type":"cap.token-revocation"`)
}

func TestResponsesFitTheOpenAPIDocument(t *testing.T) {
	s := serve(t, Config{})
	body := func(response string, into any) {
		_, text, _ := strings.Cut(response, "\r\n\r\n")
		s.ok(json.Unmarshal([]byte(text), into))
	}
	var document struct {
		Paths      map[string]any
		Components struct{ Schemas map[string]*jsonschema.Schema }
	}
	body(s.raw(200, s.bot, "GET /openapi.json", ""), &document)
	if len(document.Paths) != len(s.routes()) {
		t.Errorf("it has %d paths", len(document.Paths))
	}
	for name, response := range map[string]string{
		"ExecuteResponse":  s.raw(200, s.bot, "POST /v1/execute", slugify),
		"PlanResponse":     s.raw(200, s.bot, "POST /v1/plan", slugify),
		"ReceiptsResponse": s.raw(200, s.bot, "POST /v1/receipts", ""),
		"Failure":          s.raw(400, s.bot, "POST /v1/execute", "{"),
		"Call":             s.raw(202, s.bot, "POST /v1/execute", slugify, "Prefer: wait=5, Respond-Async"),
	} {
		var value any
		body(response, &value)
		schema, err := document.Components.Schemas[name].Resolve(nil)
		s.ok(err)
		s.ok(schema.Validate(value))
	}
}

func TestTLS(t *testing.T) {
	donor, file := httptest.NewTLSServer(http.NotFoundHandler()), filepath.Join(t.TempDir(), "both.pem")
	donor.Close()
	key, _ := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := os.WriteFile(file, both, 0o600); err != nil {
		t.Fatal(err)
	}
	s := serve(t, Config{CertFile: file, KeyFile: file})
	s.bot.HTTP = donor.Client()
	s.raw(200, s.bot, "POST /v1/execute", slugify, "Host: example.com")
	s.raw(403, s.bot, "POST /v1/execute", slugify, "Host: example.org")

	browser := donor.Client()
	browser.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	browser.Jar, _ = cookiejar.New(nil)
	signedIn, err := browser.PostForm(s.ConsoleURL(), url.Values{"token": {s.kim.Token}})
	s.ok(err)
	defer signedIn.Body.Close()
	page, err := browser.Get(s.URL() + signedIn.Header.Get("Location"))
	s.ok(err)
	defer page.Body.Close()
	if cookies := signedIn.Cookies(); len(cookies) != 1 || !cookies[0].Secure || page.StatusCode != http.StatusOK {
		t.Errorf("the console gave %v, and then %s", cookies, page.Status)
	}
}
