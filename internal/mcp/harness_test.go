package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/internal/mcp"
	"github.com/capbroker/capbroker/internal/rig"
)

// granted needs approval, for its variable.
const granted = `{"locator":"text/slugify","input":{"text":"A b"},"grants":{"env":{"A":"b"}}}`

// versions are the last protocol with sessions, and the first without.
var versions = []string{"2025-11-25", "2026-07-28"}

type site struct {
	*testing.T
	broker  *broker.Broker
	service *ops.Service
	server  *mcp.Server
	hooks   mcp.Hooks
}

func newSite(t *testing.T, config broker.Config, abilities ...string) site {
	s := site{T: t}
	if config.Home == "" {
		config.Home = rig.TempDir(t)
	}
	var err error
	s.broker, err = broker.Open(config)
	s.must(err)
	s.service = ops.New(s.broker, ops.Config{})
	s.server, err = mcp.New(t.Context(), s.service, mcp.Config{Abilities: abilities, WritePlan: func(w io.Writer, plan *broker.Plan) {
		fmt.Fprintf(w, "input %q\n", plan.Payload().Input)
	}})
	s.must(err)
	t.Cleanup(func() { s.server.Close(); s.must(s.broker.Close()) })
	return s
}

func (s site) must(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

type client struct {
	site
	*sdk.ClientSession
}

func (s site) connect(transport sdk.Transport, version string, options *sdk.ClientOptions) client {
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, options).Connect(s.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
	s.must(err)
	s.Cleanup(func() { session.Close() })
	return client{s, session}
}

func (s site) overStdio(version string, options *sdk.ClientOptions) client {
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	go func() { serverOut.CloseWithError(s.server.ServeStdio(s.Context(), "bot", serverIn, serverOut)) }()
	return s.connect(&sdk.IOTransport{Reader: clientIn, Writer: clientOut}, version, options)
}

// listen takes the actor from the URL's path, in place of a token.
func (s site) listen() string {
	server := httptest.NewServer(s.server.Handler(func(r *http.Request) ops.Caller {
		return ops.Caller{Actor: r.URL.Path[1:], Role: ops.Agent, AsksLocalUser: true}
	}, s.hooks))
	s.Cleanup(server.Close)
	return server.URL + "/"
}

func (s site) overHTTP(version string, options *sdk.ClientOptions) client {
	return s.connect(&sdk.StreamableClientTransport{Endpoint: s.listen() + "bot"}, version, options)
}

// outcome is a tool's result, read as a run document.
type outcome struct {
	broker.Result
	isError bool
	text    string
}

func (c client) call(tool, arguments string) outcome {
	c.Helper()
	result, err := c.CallTool(c.Context(), &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	c.must(err)
	return c.read(result)
}

func (c client) read(result *sdk.CallToolResult) outcome {
	o := outcome{isError: result.IsError}
	structured, _ := json.Marshal(result.StructuredContent)
	c.must(json.Unmarshal(structured, &o.Result))
	for _, content := range result.Content {
		o.text += content.(*sdk.TextContent).Text
	}
	return o
}

// answering is a client whose person answers every question with answer.
func answering(answer func(shown string) (*sdk.ElicitResult, error)) *sdk.ClientOptions {
	return &sdk.ClientOptions{ElicitationHandler: func(_ context.Context, request *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
		return answer(request.Params.Message)
	}}
}

func reply(action string, approve bool) *sdk.ElicitResult {
	return &sdk.ElicitResult{Action: action, Content: map[string]any{"approve": approve}}
}
