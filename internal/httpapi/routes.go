package httpapi

import (
	"net/http"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/client"
	"github.com/capbroker/capbroker/internal/web"
)

// route is one row of the table that the mux and the OpenAPI document are made from.
type route struct {
	method, path  string
	name, summary string
	// roles is nil for a route that needs no token.
	roles  []ops.Role
	handle func(x *exchange) error
	// outlivesDrain keeps the request open when the drain ends, for the result of the call that is then cancelled.
	outlivesDrain bool

	operation  *ops.Operation
	parameters []parameter
	// A route gives JSON with this schema, or else this type of content.
	response    func() *jsonschema.Schema
	contentType string
}

// Discovery is all that a caller without a token is told.
type Discovery struct {
	Name       string   `json:"name"`
	API        string   `json:"api"`
	OpenAPI    string   `json:"openapi"`
	MCP        string   `json:"mcp"`
	Console    string   `json:"console"`
	Checkpoint string   `json:"checkpoint"`
	Keys       string   `json:"keys"`
	Auth       string   `json:"auth"`
	Operations []string `json:"operations"`
}

type health struct {
	Status string `json:"status"`
}

const (
	apiPath     = "/v1"
	openAPIPath = "/openapi.json"
	mcpPath     = "/mcp"
)

func (s *Server) routes() (all []route) {
	agents, overseers := []ops.Role{ops.Agent}, []ops.Role{ops.Approver, ops.Auditor}
	for _, op := range ops.Table() {
		r := route{
			method: http.MethodPost, path: apiPath + "/" + op.Name, name: op.Name, summary: op.Description, roles: op.Roles,
			handle: func(x *exchange) error { return s.operate(x, op) }, operation: op, response: op.ResponseSchema,
		}
		if op.Runs {
			r.parameters = []parameter{
				{"header", "Prefer", "With respond-async, the answer is 202 and a call to poll."},
				{"header", "Idempotency-Key", "Stands for the field idempotencyKey."},
			}
		}
		all = append(all, r)
	}
	ofCall := []parameter{{"path", "id", "The call's id."}, {"header", "Prefer", "With wait=SECONDS, waits up to 60 s for the call to end."}}
	document := sync.OnceValue(func() any { return openAPI(all) })
	all = append(all, []route{{
		method: http.MethodGet, path: apiPath + "/calls/{id}", name: "getCall", summary: "Get a call that was submitted with respond-async.",
		roles: agents, handle: s.getCall, parameters: ofCall, response: schemaOf[client.Call],
	}, {
		method: http.MethodPost, path: apiPath + "/calls/{id}/cancel", name: "cancelCall", summary: "Cancel a call, and say how it ended.",
		roles: agents, handle: s.cancelCall, parameters: ofCall[:1], response: schemaOf[client.Call],
	}, {
		method: http.MethodGet, path: apiPath + "/events", name: "events", summary: "Stream the log as CloudEvents. An agent sees only its own.",
		roles: append(agents, overseers...), handle: s.stream, contentType: eventStream, parameters: []parameter{
			{"query", "from", "The position to start at: by default the log's end."}, {"header", "Last-Event-ID", "Resume after this position."},
		},
	}, {
		method: http.MethodGet, path: "/metrics", name: "metrics", summary: "Prometheus metrics.",
		roles: overseers, handle: s.writeMetrics, contentType: metricsText,
	}, {
		method: http.MethodGet, path: "/healthz", name: "health", summary: "Succeeds while the server is up.",
		handle: func(x *exchange) error { return x.reply(http.StatusOK, health{"ok"}) }, response: schemaOf[health],
	}, {
		method: http.MethodGet, path: "/readyz", name: "readiness", summary: "Succeeds while the server takes calls.",
		handle: s.ready, response: schemaOf[health],
	}, {
		method: http.MethodGet, path: "/.well-known/cap", name: "discovery", summary: "Say what is served.",
		handle: discover, response: schemaOf[Discovery],
	}, {
		method: http.MethodGet, path: checkpointPath, name: "checkpoint", summary: "The log's signed size and root, to keep elsewhere.",
		handle: s.publish(s.checkpoint), contentType: plainText,
	}, {
		method: http.MethodGet, path: keysPath, name: "keys", summary: "The log's public key, and those retired as comments.",
		handle: s.publish(s.publicKeys), contentType: plainText,
	}, {
		method: http.MethodGet, path: openAPIPath, name: "openapi", summary: "This document.",
		handle: func(x *exchange) error { return x.reply(http.StatusOK, document()) }, response: schemaOf[map[string]any],
	}}...)
	return all
}

func (s *Server) ready(x *exchange) error {
	if err := s.accepting(); err != nil {
		return err
	}
	_, logErr := s.feed.Log.Size()
	if _, err := s.broker.Policy(); err != nil || logErr != nil {
		s.config.Log.Error("not ready", "policy", err, "log", logErr)
		return x.reply(http.StatusServiceUnavailable, health{"failing"})
	}
	return x.reply(http.StatusOK, health{"ok"})
}

func discover(x *exchange) error {
	document := Discovery{Name: "cap", API: apiPath, OpenAPI: openAPIPath, MCP: mcpPath, Console: web.Root, Checkpoint: checkpointPath, Keys: keysPath, Auth: "bearer"}
	for _, op := range ops.Table() {
		document.Operations = append(document.Operations, op.Name)
	}
	return x.reply(http.StatusOK, document)
}
