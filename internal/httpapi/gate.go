package httpapi

import (
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/web"
)

func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	for _, r := range s.routes() {
		mux.Handle(r.method+" "+r.path, s.gate(r))
		mux.Handle(r.path, s.gate(route{name: r.name, handle: func(x *exchange) error {
			x.Header().Set("Allow", r.method)
			return fault.New(codeMethod, "%s takes %s", r.path, r.method)
		}}))
	}
	mux.Handle(mcpPath, s.gate(s.mcpRoute()))
	for pattern, handler := range map[string]http.Handler{
		web.Root: web.New(s.broker, s.service, s.tokens, s.config.Log), "GET /{$}": http.RedirectHandler(web.Root, http.StatusFound),
	} {
		mux.Handle(pattern, s.gate(route{name: "console", handle: func(x *exchange) error { handler.ServeHTTP(x, x.request); return nil }}))
	}
	mux.Handle("/", s.gate(route{name: "unknown", handle: func(*exchange) error {
		return fault.New(fault.NotFound, "there is no such route").WithHint("%s lists them", openAPIPath)
	}}))
	return mux
}

// gate is what every request passes through. It logs nothing that a caller wrote.
func (s *Server) gate(r route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if !r.outlivesDrain {
			ctx, cancel := context.WithCancel(request.Context())
			defer cancel()
			defer context.AfterFunc(s.life, cancel)()
			request = request.WithContext(ctx)
		}
		x, began := &exchange{ResponseWriter: w, request: request}, time.Now()
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		err := s.checkSite(request)
		if err == nil && r.roles != nil {
			err = s.authenticate(x, r)
		}
		if err == nil {
			x.body = &body{source: request.Body, shares: &s.bodies, actor: x.caller.Actor}
			defer x.body.release()
			err = r.handle(x)
		}
		if err != nil {
			x.fail(err)
		}
		took := time.Since(began)
		s.metrics.request(r.name, x.status, took)
		if r.roles != nil || err != nil {
			// A whole reply need not wait for the log. A refusal does, since a flush waits for a body that was not read.
			if err == nil && w.Header().Get("Content-Length") != "" {
				x.Flush()
			}
			s.config.Log.Info("request", append([]any{"route", r.name, "status", x.status, "micros", took.Microseconds(), "peer", request.RemoteAddr}, x.noted...)...)
		}
	})
}

// checkSite keeps out web pages, whether they cross origins or rebind a name to this server.
func (s *Server) checkSite(request *http.Request) error {
	if !s.servesHost((&url.URL{Host: request.Host}).Hostname()) {
		return fault.New(ops.Forbidden, "this server does not answer to that Host").WithHint("start it with --allow-host NAME")
	}
	for _, value := range request.Header.Values("Origin") {
		if origin, err := url.Parse(value); err != nil || origin.Host == "" || !strings.EqualFold(origin.Host, request.Host) {
			return fault.New(ops.Forbidden, "requests from another origin are refused")
		}
	}
	return nil
}

func (s *Server) servesHost(host string) bool {
	is := func(name string) bool { return strings.EqualFold(name, host) }
	_, err := netip.ParseAddr(host)
	return err == nil || is("localhost") || slices.ContainsFunc(s.config.Hosts, is) ||
		s.certificate != nil && s.certificate.covers(host)
}

func (s *Server) authenticate(x *exchange, r route) error {
	if scheme, secret, _ := strings.Cut(x.request.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		x.secret = strings.TrimSpace(secret)
	}
	token, err := s.tokens.Check(x.secret)
	if fault.Is(err, fault.Unauthorized) {
		return fault.New(codeUnauthenticated, "%w", err).WithHint("%s", fault.From(err).Hint)
	} else if err != nil {
		s.config.Log.Error("cannot check a token", "error", err)
		return fault.New(fault.Internal, "the server cannot check tokens")
	}
	x.caller = ops.Caller{Actor: token.Name, Role: ops.Role(token.Role)}
	x.note("actor", token.Name, "tokenId", token.ID)
	if !slices.Contains(r.roles, x.caller.Role) {
		return fault.New(ops.Forbidden, "the role %q may not use %s", token.Role, r.name).WithHint("it is for %v", r.roles)
	}
	return nil
}
