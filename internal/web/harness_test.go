package web

import (
	"html"
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/internal/policy"
	"github.com/capbroker/capbroker/internal/rig"
)

// site is a console over a real broker.
type site struct {
	*testing.T
	*Console
	url, home string
}

// newSite adds rules to the default policy.
func newSite(t *testing.T, config broker.Config, rules string) *site {
	t.Parallel()
	config.Home = rig.TempDir(t)
	s := &site{T: t, home: config.Home}
	s.setRules(rules)
	b, err := broker.Open(config)
	s.ok(err)
	keeper, err := b.Tokens()
	s.ok(err)
	s.Console = New(b, ops.New(b, ops.Config{}), keeper, slog.New(slog.DiscardHandler))
	server := httptest.NewServer(s.Console)
	s.url = server.URL
	t.Cleanup(func() { server.Close(); s.ok(b.Close()) })
	return s
}

func (s *site) setRules(rules string) {
	s.ok(os.WriteFile(filepath.Join(s.home, policy.FileName), []byte(policy.Default+rules), 0o600))
}

func (s *site) ok(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

// run calls text/slugify. With a variable, that needs approval.
func (s *site) run(actor, text string, env map[string]string) *broker.Result {
	result, _ := s.broker.Run(s.Context(), broker.Call{
		Target: broker.Target{Locator: "text/slugify", Actor: actor}, Input: []byte(`{"text":"` + text + `"}`), Grants: authority.Grants{Env: env},
	})
	if s.Helper(); result.Receipt == nil {
		s.Fatal(result.Error)
	}
	return result
}

func (s *site) ask(text string) *broker.Result {
	return s.run("bot", text, map[string]string{"MODE": "fast"})
}

// person is a browser with no scripts.
type person struct {
	*site
	client *http.Client
	// root is the address that the pages of the session are beneath.
	root string
}

type page struct {
	*testing.T
	url, source string
	header      http.Header
}

func (s *site) stranger() *person {
	jar, err := cookiejar.New(nil)
	s.ok(err)
	return &person{s, &http.Client{Jar: jar}, s.url + Root}
}

func (s *site) secret(name, role string) string {
	created, err := s.tokens.Create(name, role, time.Hour)
	s.ok(err)
	return created.Secret
}

func (s *site) as(name, role string) *person {
	p := s.stranger()
	p.root = p.post(200, "", url.Values{"token": {s.secret(name, role)}}).url
	return p
}

func (p *person) get(status int, path string) page {
	p.Helper()
	return p.send(status, http.MethodGet, path, nil)
}

func (p *person) post(status int, path string, form url.Values, headers ...string) page {
	p.Helper()
	return p.send(status, http.MethodPost, path, form, headers...)
}

func (p *person) send(status int, method, path string, form url.Values, headers ...string) page {
	p.Helper()
	request, err := http.NewRequestWithContext(p.Context(), method, p.root+path, strings.NewReader(form.Encode()))
	p.ok(err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := p.client.Do(request)
	p.ok(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if p.ok(err); response.StatusCode != status {
		p.Fatalf("%s %s: got %d, want %d: %s", method, path, response.StatusCode, status, body)
	}
	return page{p.T, response.Request.URL.String(), string(body), response.Header}
}

// has looks in the source with its entities read, and lacks in the source as it is.
func (p page) has(parts ...string) page {
	p.Helper()
	for _, part := range parts {
		if !strings.Contains(html.UnescapeString(p.source), part) {
			p.Errorf("no %q in %s", part, p.source)
		}
	}
	return p
}

func (p page) lacks(parts ...string) page {
	p.Helper()
	for _, part := range parts {
		if strings.Contains(p.source, part) {
			p.Errorf("%q is in %s", part, p.url)
		}
	}
	return p
}

func once() url.Values { return url.Values{"method": {"single"}, "seconds": {"900"}} }
