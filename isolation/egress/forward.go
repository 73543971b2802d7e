package egress

import (
	"crypto/rand"
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"net/url"
	"strings"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/internal/redact"
	"github.com/capbroker/capbroker/observe"
)

// Secret is a value that only requests to Host may carry.
type Secret struct {
	Name, Value string
	Host        authority.Destination
}

// placed is a secret and what the guest holds in its place.
type placed struct {
	Secret
	placeholder string
}

func place(secrets []Secret) (all []placed) {
	for _, secret := range secrets {
		all = append(all, placed{secret, "cap-placeholder-" + strings.ToLower(rand.Text())})
	}
	return all
}

func (p *Proxy) secretsFor(to authority.Destination) (secrets []placed) {
	for _, secret := range p.secrets {
		if secret.Host.Covers(to) {
			secrets = append(secrets, secret)
		}
	}
	return secrets
}

// forward sends one request on. It follows no redirect: the guest asks again.
func (p *Proxy) forward(w http.ResponseWriter, r *http.Request, scheme string, to authority.Destination) {
	secrets := p.secretsFor(to)
	r = r.Clone(r.Context())
	r.URL.Scheme, r.URL.Host = scheme, to.String()
	sent := substitute(r, secrets)
	if len(sent) > 0 && scheme != "https" && !p.staysLocal(to) {
		p.reject(w, to.String(), refusal(inTheClear))
		return
	}
	relay := httputil.ReverseProxy{
		Rewrite:   func(proxied *httputil.ProxyRequest) { proxied.Out.URL.RawQuery = r.URL.RawQuery },
		Transport: p.transport, FlushInterval: -1, ErrorLog: silence(),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { p.reject(w, to.String(), err) },
	}
	if len(secrets) == 0 {
		relay.ServeHTTP(w, r)
		return
	}

	// A server may quote a secret back, so its reply must come whole and readable.
	r.Header.Set("Accept-Encoding", "identity")
	r.Header.Del("Range")
	r.Header.Del("Upgrade")
	r = r.WithContext(httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) {
		p.contacts.update(to.String(), reached, "", func(contact *observe.Contact) {
			for _, name := range sent {
				contact.Secrets = including(contact.Secrets, name)
			}
		})
	}}))
	relay.ModifyResponse = func(reply *http.Response) error {
		if encoding := strings.Join(reply.Header.Values("Content-Encoding"), ","); encoding != "" && encoding != "identity" {
			return refusal(notReadable)
		}
		if r.Method != http.MethodHead {
			reply.Header.Del("Content-Length")
		}
		return nil
	}
	screen := newScreen(w, secrets)
	relay.ServeHTTP(screen, r)
	screen.finish()
}

// substitute puts values into a request's headers and query, and names those that
// it put. A body is left alone: that is what servers store and show to others.
func substitute(r *http.Request, secrets []placed) (names []string) {
	for _, secret := range secrets {
		used := false
		swap := func(text, value string) string {
			used = used || strings.Contains(text, secret.placeholder)
			return strings.ReplaceAll(text, secret.placeholder, value)
		}
		for _, values := range r.Header {
			for i := range values {
				values[i] = swap(values[i], secret.Value)
			}
		}
		if user, password, ok := r.BasicAuth(); ok {
			r.Header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(swap(user+":"+password, secret.Value))))
		}
		if r.URL.RawQuery = swap(r.URL.RawQuery, url.QueryEscape(secret.Value)); used {
			names = append(names, secret.Name)
		}
	}
	return names
}

// screen turns values in a reply back into their placeholders.
type screen struct {
	http.ResponseWriter
	redactor redact.Redactor
	body     io.WriteCloser
}

func newScreen(w http.ResponseWriter, secrets []placed) *screen {
	s := &screen{ResponseWriter: w}
	for _, secret := range secrets {
		s.redactor.Add(secret.Value, secret.placeholder)
	}
	s.body = s.redactor.Writer(w)
	return s
}

func (s *screen) WriteHeader(status int) {
	s.screenHeader()
	s.ResponseWriter.WriteHeader(status)
}

func (s *screen) Write(p []byte) (int, error) { return s.body.Write(p) }
func (s *screen) Flush()                      { _ = http.NewResponseController(s.ResponseWriter).Flush() }

// finish comes before the server sends the trailers.
func (s *screen) finish() {
	_ = s.body.Close()
	s.screenHeader()
}

func (s *screen) screenHeader() {
	for _, values := range s.Header() {
		for i := range values {
			values[i] = s.redactor.String(values[i])
		}
	}
}
