package mcp

import (
	"context"
	"io"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/fault"
)

// MostMessageBytes leaves room for a request that is too large to be told so.
const MostMessageBytes = 2 * ops.MostRequestBytes

// Config sets up a Server.
type Config struct {
	// Abilities are the ids of those that get a tool of their own.
	Abilities []string
	// WritePlan shows a person a whole call as inert text. Without it, nobody is asked to approve.
	WritePlan func(io.Writer, *broker.Plan)
}

// Hooks let whoever mounts a Handler follow the calls of tools.
type Hooks struct {
	// Begin may refuse a call, and otherwise End follows it. The answer to a question is not a new run.
	Begin func(newRun bool) error
	End   func()
	// Answered is told of each attempt at a call. If that was not admitted, response is nil.
	Answered func(caller ops.Caller, op *ops.Operation, response any, err error)
	// ApprovalPage, if set, gives the address at which an approver decides on a receipt.
	ApprovalPage func(receiptID string) string
}

func (h Hooks) answer(t tool, caller ops.Caller, response any, err error) *sdk.CallToolResult {
	if h.Answered != nil {
		h.Answered(caller, t.op, response, err)
	}
	if response == nil {
		response = t.op.Failed(err)
	}
	return render(response, err)
}

// Server offers the tools of one service, to any number of callers.
type Server struct {
	service   *ops.Service
	config    Config
	tools     []tool
	questions questions
	parcels   parcels

	// open ends when the server is closed. Each call holds working for reading.
	open    context.Context
	close   context.CancelFunc
	working sync.RWMutex
}

// New fails if an ability cannot be found, or cannot be a tool.
func New(ctx context.Context, service *ops.Service, config Config) (*Server, error) {
	s := &Server{service: service, config: config}
	s.tools = s.standardTools()
	for _, id := range config.Abilities {
		if err := s.addAbility(ctx, id); err != nil {
			return nil, err
		}
	}
	s.open, s.close = context.WithCancel(context.Background())
	return s, nil
}

// Close cancels the calls that remain, and waits for their receipts.
func (s *Server) Close() {
	s.close()
	s.working.Lock()
	defer s.working.Unlock()
}

// ServeStdio serves the client that started this process, until it leaves. The
// person at that client is the local user.
func (s *Server) ServeStdio(ctx context.Context, actor string, in io.Reader, out io.Writer) error {
	if err := s.service.CheckActor(actor); err != nil {
		return err
	}
	defer s.Close()
	defer context.AfterFunc(ctx, s.close)()
	server := s.serverFor(ops.Caller{Actor: actor, Role: ops.Agent, AsksLocalUser: true}, Hooks{})
	err := server.Run(ctx, newLines(in, out, &s.parcels))
	if err != nil && ctx.Err() == nil {
		return fault.New(fault.Usage, "the MCP connection failed: %w", err)
	}
	return nil
}

// serverFor fixes the caller, so that nothing in a message can change it.
func (s *Server) serverFor(caller ops.Caller, hooks Hooks) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "cap", Version: broker.Version().Version}, &sdk.ServerOptions{
		Instructions: description("server"), Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
	for _, t := range s.tools {
		server.AddTool(t.Tool, func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			parcel, err := s.parcels.claim(request)
			if err != nil {
				return nil, err
			}
			asked := s.answeredBy(t, caller, request)
			if hooks.Begin != nil {
				if err := hooks.Begin(t.op.Runs && asked == nil); err != nil {
					return hooks.answer(t, caller, nil, err), nil
				}
				defer hooks.End()
			}
			s.working.RLock()
			defer s.working.RUnlock()
			if err := s.open.Err(); err != nil {
				return nil, err
			}
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(s.open, cancel)()

			progress := reportProgress(ctx, request)
			defer progress.stop()
			caller := caller
			caller.Progress = progress.reach
			return parcel.pack(s.call(ctx, t, caller, hooks, request, asked)), nil
		})
	}
	return server
}
