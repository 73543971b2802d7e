package web

import (
	"embed"
	"encoding/json"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/tokens"
)

// Root is the path that a Console must be mounted at.
const Root = "/console/"

const (
	mostFormBytes  = 32 << 10
	securityPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'self'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)

//go:embed assets templates
var files embed.FS

// ApprovalPath is where an approver decides on a receipt. It is safe to give to anyone.
func ApprovalPath(receiptID string) string { return Root + "approvals/" + receiptID }

// Console is an http.Handler. Whoever mounts it must check each request's Host.
type Console struct {
	broker  *broker.Broker
	service *ops.Service
	tokens  *tokens.Keeper
	log     *slog.Logger

	mux       *http.ServeMux
	sessions  sessions
	trial     trial
	approving sync.Mutex
}

// New does no work until a page is asked for.
func New(b *broker.Broker, service *ops.Service, keeper *tokens.Keeper, log *slog.Logger) *Console {
	c := &Console{broker: b, service: service, tokens: keeper, log: log, mux: http.NewServeMux()}
	c.mux.HandleFunc("GET "+Root+"{$}", c.signInPage)
	c.mux.HandleFunc("POST "+Root+"{$}", c.signIn)
	for _, name := range []string{"base.css", "parts.css", "console.js", "icon.svg"} {
		c.mux.HandleFunc("GET "+Root+name, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "assets/"+name) })
	}
	for pattern, handle := range map[string]func(*visit) error{
		"GET {$}":                       (*visit).runs,
		"GET receipts/{id}":             (*visit).receipt,
		"GET receipts/{id}/attestation": (*visit).attestation,
		"POST receipts/{id}/reconcile":  (*visit).reconcile,
		"GET approvals":                 (*visit).approvals,
		"GET approvals/{id}":            (*visit).approval,
		"POST approvals/{id}/approve":   (*visit).approve,
		"POST approvals/{id}/refuse":    (*visit).refuse,
		"POST approvals/{id}/revoke":    (*visit).revoke,
		"GET workflows":                 (*visit).workflows,
		"GET workflows/{id}":            (*visit).workflow,
		"GET abilities":                 (*visit).abilities,
		"GET abilities/{id...}":         (*visit).ability,
		"POST abilities/refresh":        (*visit).refresh,
		"POST abilities/install":        (*visit).install,
		"GET backends":                  (*visit).backends,
		"POST backends/probe":           (*visit).probe,
		"GET log":                       (*visit).logPage,
		"GET log/bundle":                (*visit).bundle,
		"POST log/verify":               (*visit).verify,
		"GET session":                   (*visit).confirmSession,
		"POST sign-out":                 (*visit).signOut,
	} {
		method, path, _ := strings.Cut(pattern, " ")
		c.mux.Handle(method+" "+Root+"{key}/"+path, c.signedIn(pattern, handle))
	}
	c.mux.Handle(Root, c.signedIn("unknown", func(*visit) error { return fault.New(fault.NotFound, "there is no such page") }))
	return c
}

func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range map[string]string{
		"Content-Security-Policy": securityPolicy, "Cache-Control": "no-store",
		// A session's key is in its addresses, so none may reach another origin.
		"Referrer-Policy": "same-origin", "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
	} {
		w.Header().Set(name, value)
	}
	r.Body = http.MaxBytesReader(w, r.Body, mostFormBytes)
	switch {
	case new(http.CrossOriginProtection).Check(r) != nil:
		http.Error(w, "Requests from another origin are refused.", http.StatusForbidden)
	case r.ParseForm() != nil:
		http.Error(w, "The form or the query is malformed, or too large.", http.StatusBadRequest)
	default:
		c.mux.ServeHTTP(w, r)
	}
}

// visit is one request of a session.
type visit struct {
	*Console
	w       http.ResponseWriter
	r       *http.Request
	session *session
	caller  ops.Caller
	// here is the page's address beneath the session's root, with its query.
	here string
}

// signedIn checks the token at each request, so its end is the session's.
func (c *Console) signedIn(name string, handle func(*visit) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := &visit{Console: c, w: w, r: r, here: strings.TrimPrefix(r.URL.RequestURI(), Root)}
		if key, rest, _ := strings.Cut(v.here, "/"); strings.HasPrefix(key, keyMark) {
			v.session, v.here = c.sessions.find(key, r), rest
		}
		if v.session == nil {
			v.askToSignIn(nil)
			return
		}
		token := v.session.token
		if err := c.tokens.Recheck(token); err != nil {
			c.sessions.end(v.session)
			v.askToSignIn(err)
			return
		}
		v.caller = ops.Caller{Actor: token.Name, Role: ops.Role(token.Role)}
		noted := []any{"page", name, "actor", token.Name, "tokenId", token.ID, "peer", r.RemoteAddr}
		if err := handle(v); err != nil {
			noted = append(noted, "code", fault.From(err).Code)
			v.fail(err)
		}
		c.log.Info("console", noted...)
	})
}

// do makes a request of the operation table, as the API does.
func do[Response any](v *visit, operation string, request any) (*Response, error) {
	encoded, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	response, err := v.service.Do(v.r.Context(), v.caller, operation, encoded)
	if err != nil {
		return nil, err
	}
	return response.(*Response), nil
}

// field is one value of the query or, for a change, of the form.
func (v *visit) field(name string) string {
	if v.r.Method == http.MethodPost {
		return strings.TrimSpace(v.r.PostForm.Get(name))
	}
	return strings.TrimSpace(v.r.Form.Get(name))
}

// goTo ends a change with a page that is safe to reload.
func (v *visit) goTo(page, notice string) error {
	v.session.notice.Store(&notice)
	http.Redirect(v.w, v.r, v.session.root()+page, http.StatusSeeOther)
	return nil
}
