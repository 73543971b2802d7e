package mcp

import (
	"net/http"
	"slices"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/capbroker/capbroker/broker/ops"
)

const (
	// sessionless is the first version of the protocol that has no sessions.
	sessionless = "2026-07-28"
	// Past this many sessions, an actor's oldest is closed.
	mostSessions = 256
	sessionIdle  = 24 * time.Hour
)

// Handler serves streamable HTTP. Whoever mounts it must check each request's Host
// and Origin and authenticate it; callerOf then says who sent it.
func (s *Server) Handler(callerOf func(*http.Request) ops.Caller, hooks Hooks) http.Handler {
	var mu sync.Mutex
	// Each caller has sessions of its own, so another's session id means nothing.
	handlers := map[[2]string]http.Handler{}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller := callerOf(r)
		if err := s.service.CheckActor(caller.Actor); err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		// Nothing is sent outside a call, and an idle stream would hold up a drain.
		if r.Method == http.MethodGet {
			w.Header().Set("Allow", "POST, DELETE")
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		key := [2]string{caller.Actor, string(caller.Role)}
		mu.Lock()
		if handlers[key] == nil {
			handlers[key] = s.handlerFor(ops.Caller{Actor: caller.Actor, Role: caller.Role}, hooks)
		}
		handler := handlers[key]
		mu.Unlock()
		handler.ServeHTTP(w, r)
	})
}

func (s *Server) handlerFor(caller ops.Caller, hooks Hooks) http.Handler {
	options := sdk.StreamableHTTPOptions{
		MaxRequestBodyBytes: MostMessageBytes, SessionTimeout: sessionIdle, PropagateRequestCancellation: true, DisableLocalhostProtection: true,
	}
	// Older clients need a session to cancel a call, and to be asked a question.
	older, newer := s.serverFor(caller, hooks), s.serverFor(caller, hooks)
	withSessions := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server {
		if sessions := slices.Collect(older.Sessions()); len(sessions) >= mostSessions {
			go sessions[0].Close() // it waits for the session's calls
		}
		return older
	}, new(options))
	options.Stateless = true
	without := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return newer }, &options)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Protocol-Version") >= sessionless {
			without.ServeHTTP(w, r)
		} else {
			withSessions.ServeHTTP(w, r)
		}
	})
}
