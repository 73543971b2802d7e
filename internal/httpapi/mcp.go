package httpapi

import (
	"context"
	"io"
	"net"
	"net/http"

	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/mcp"
	"github.com/capbroker/capbroker/internal/web"
)

type callerKey struct{}

func (s *Server) mcpRoute() route {
	callerOf := func(r *http.Request) ops.Caller { return r.Context().Value(callerKey{}).(ops.Caller) }
	handler := s.config.MCP.Handler(callerOf, mcp.Hooks{
		Begin: s.begin, End: s.end, Answered: s.logTool, ApprovalPage: func(id string) string { return s.publicURL() + web.ApprovalPath(id) },
	})
	return route{name: "mcp", roles: []ops.Role{ops.Agent}, outlivesDrain: true, handle: func(x *exchange) error {
		// It stays charged until the answer, since a call that waits for a person is in no queue.
		message, err := x.body.readAll(mcp.MostMessageBytes)
		if err != nil {
			return err
		}
		request := x.request.WithContext(context.WithValue(x.request.Context(), callerKey{}, x.caller))
		request.Body = io.NopCloser(&net.Buffers{message}) // which lets go of what has been read
		handler.ServeHTTP(x, request)
		return nil
	}}
}

// logTool writes a line of its own, as a call in a session can outlive its request.
func (s *Server) logTool(caller ops.Caller, op *ops.Operation, response any, err error) {
	pairs := []any{"route", "mcp", "operation", op.Name, "actor", caller.Actor}
	if op.Runs && response != nil {
		pairs = append(pairs, s.ended(resultOf(response))...)
	} else if err != nil {
		pairs = append(pairs, "code", fault.From(err).Code)
	}
	s.config.Log.Info("call", pairs...)
}
