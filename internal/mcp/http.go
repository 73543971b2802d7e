package mcp

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/capbroker/capbroker/broker/ops"
)

const (
	// sessionless is the first version of the protocol that has no sessions.
	sessionless = "2026-07-28"
	// Past this many sessions, an actor's oldest is closed.
	mostSessions = 256
	sessionIdle  = 24 * time.Hour
	// lateClaim is how long a call may take to reach its tool, once its client has hung up.
	lateClaim = 5 * time.Second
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
		var body bytes.Buffer
		body.Grow(int(min(max(r.ContentLength, 0), MostMessageBytes)) + bytes.MinRead)
		if _, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, MostMessageBytes)); err != nil {
			http.Error(w, "cannot read the request: "+err.Error(), http.StatusBadRequest)
			return
		}
		message, p := s.parcels.lift(body.Bytes())
		defer s.parcels.drop(p)
		if message == nil {
			message = body.Bytes()
		}
		r = r.Clone(r.Context())
		r.Body = io.NopCloser(bytes.NewReader(message))

		switch e := envelopeOf(message); {
		case e.badID():
			refuse(w, e, "an id is a string or an integer")
		case r.Header.Get("Mcp-Protocol-Version") >= sessionless || e.namesVersion():
			without.ServeHTTP(unpacker{w, p}, r)
		case e.Method != nil && r.Header.Get("Mcp-Session-Id") == "" && string(e.Method) != `"initialize"`:
			refuse(w, e, "the request has no Mcp-Session-Id header: send initialize first")
		default:
			withSessions.ServeHTTP(unpacker{w, p}, r)
			// In a session, a client that hangs up has not cancelled its call.
			if p != nil && r.Context().Err() != nil {
				select {
				case <-p.claimed:
				case <-time.After(lateClaim):
				}
			}
		}
	})
}

func refuse(w http.ResponseWriter, e envelope, why string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusBadRequest)
	_, _ = w.Write(e.refusal(jsonrpc.CodeInvalidRequest, why)[0]) // the peer has gone
}

// unpacker completes the messages that the SDK writes, each in one piece.
type unpacker struct {
	http.ResponseWriter
	parcel *parcel
}

func (u unpacker) Write(message []byte) (int, error) {
	for _, part := range u.parcel.unpack(message) {
		if _, err := u.ResponseWriter.Write(part); err != nil {
			return 0, err
		}
	}
	return len(message), nil
}

// Unwrap lets the SDK flush.
func (u unpacker) Unwrap() http.ResponseWriter { return u.ResponseWriter }
