package registry

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/capbroker/capbroker/examples/binders/npm/internal/manifest"
	"github.com/capbroker/capbroker/examples/binders/npm/internal/registrytest"
	"github.com/capbroker/capbroker/fault"
)

func configure(t *testing.T, npmrc string) *Client {
	config, err := parseConfig([]byte(npmrc), func(name string) string { return map[string]string{"TOKEN": "hunter2", "SCOPE": "team"}[name] })
	if err != nil {
		t.Fatal(err)
	}
	client := New(config, false)
	client.firstWait = time.Millisecond
	return client
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func download(client *Client, release *manifest.Manifest) (body []byte, err error) {
	err = client.Download(context.Background(), release, func(r io.Reader) (err error) {
		body, err = io.ReadAll(r)
		return err
	})
	return body, err
}

// hello is a release whose tarball is "hello".
func hello(address string) *manifest.Manifest {
	return &manifest.Manifest{Name: "a", Version: "1.0.0", Tarball: address, SHA1: "aaf4c61ddcc5e8a2dabede0f3b482cd9aea9434d"}
}

func TestPick(t *testing.T) {
	p, err := readPackument("a", strings.NewReader(`{"dist-tags": {"latest": "2.0.0", "next": "4.0.0-rc.1"}, "versions": {
		"1.0.0": {}, "1.9.0": {}, "1.10.0": {}, "1.11.0": {"deprecated": "broken"}, "2.0.0": {}, "2.1.0": {},
		"3.0.0": {"deprecated": "old"}, "3.1.0": {"engines": {"node": ">=99"}}, "4.0.0-rc.1": {}, "junk": {}, "5.0.0": 7}}`))
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"": "2.0.0", "^2": "2.0.0", ">2.0.0": "2.1.0", "1": "1.10.0", "1.0 - 1.9": "1.9.0", "1.11.0": "1.11.0", "3": "3.0.0", "~3.1": "3.1.0",
		"next": "4.0.0-rc.1", "^4.0.0-rc.0": "4.0.0-rc.1", ">3.1": "none", "nxet": "none",
	} {
		spec, _ := manifest.ParseSpec("a", text)
		got := "none"
		if release, err := p.pick(spec, manifest.Platform{Node: "20.0.0"}); !fault.Is(err, fault.NotFound) {
			got = release.Version
		}
		if got != want {
			t.Errorf("%q picks %s, want %s", text, got, want)
		}
	}
}

func TestEachLoginStaysWithItsAddress(t *testing.T) {
	config := configure(t, "\uFEFF; mine\r\nRegistry = https://u:p@main.example/npm\r\nalways-auth\r\n\r\n@corp:registry=\"https://corp.example:8443/a/\"\r\n"+
		"//corp.example:8443/a/:_authToken=${TOKEN}\r\n//corp.example:8443/:username=x\r\n//corp.example:8443/:_password=eQ==\r\n").config
	if got := fmt.Sprint(config.For("@corp/a"), config.For("@other/a")); got != "https://corp.example:8443/a/ https://main.example/npm/" {
		t.Error(got)
	}
	for text, want := range map[string]string{
		"https://main.example/npm/a": "Basic dTpw", "https://corp.example:8443/a/b": "Bearer hunter2", "https://corp.example:8443/ab": "Basic eDp5",
		"http://corp.example:8443/a/b": "", "https://corp.example/a/b": "", "https://main.example.other.example/npm/a": "",
	} {
		if address, _ := url.Parse(text); config.login(address) != want {
			t.Errorf("%s gets %q, want %q", text, config.login(address), want)
		}
	}
}

func TestAPrivateScopeIsFoundHoweverItIsSpelt(t *testing.T) {
	config := configure(t, "@Corp:registry=https://corp.example\n@${SCOPE}:registry=https://corp.example").config
	for _, name := range []string{"@Corp/a", "@corp/a", "@team/a"} {
		if host := config.For(name).Host; host != "corp.example" {
			t.Errorf("%s would be fetched from %s", name, host)
		}
	}
}

func TestABareTokenIsOnlyForALoneRegistry(t *testing.T) {
	getenv := func(name string) string { return map[string]string{"NPM_TOKEN": "hunter2"}[name] }
	for npmrc, want := range map[string]string{"": "Bearer hunter2", "//corp.example/:_authToken=${NPM_TOKEN}": ""} {
		if config, _ := parseConfig([]byte(npmrc), getenv); config.login(config.For("a")) != want {
			t.Errorf("with %q, the default registry gets %q", npmrc, config.login(config.For("a")))
		}
	}
}

func TestBadSettingsNeverFallBackToThePublicRegistry(t *testing.T) {
	for _, npmrc := range []string{"registry=${UNSET}", "@s:registry=ftp://u:hunter2@a.example", "\xff\xfer\x00e\x00g\x00", "[hunter2", "@${UNSET}:registry=https://a.example"} {
		if _, err := parseConfig([]byte(npmrc), func(string) string { return "" }); !fault.Is(err, fault.Usage) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", npmrc, err)
		}
	}
	if _, err := LoadConfig(func(name string) string { return map[string]string{"NPM_CONFIG_USERCONFIG": "/nonexistent"}[name] }); err == nil {
		t.Error("a missing file was passed over")
	}
}

func TestARedirectTakesNoLoginAndLeaksNoAddress(t *testing.T) {
	elsewhere := registrytest.New(t) // it refuses any login
	elsewhere.Set("/a.tgz", []byte("hello"))
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer hunter2" {
			http.Redirect(w, r, elsewhere.URL+r.URL.Path+"?signature=hunter2", http.StatusFound)
		}
	})
	client := configure(t, "registry="+base+"\n"+strings.TrimPrefix(base, "http:")+"/:_authToken=${TOKEN}")
	if body, err := download(client, hello("a.tgz")); string(body) != "hello" || err != nil {
		t.Errorf("%q, %v", body, err)
	}
	if _, err := download(client, hello("b.tgz")); !fault.Is(err, fault.NotFound) || strings.Contains(err.Error(), "hunter2") {
		t.Error(err)
	}
}

func TestRetriesAreBounded(t *testing.T) {
	status := func(code int, retryAfter string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", retryAfter)
			w.WriteHeader(code)
		}
	}
	for name, c := range map[string]struct {
		trouble         http.HandlerFunc
		times, requests int32
		want            fault.Code
	}{
		"a passing outage": {status(503, ""), 3, 4, ""},
		"a lasting one":    {status(429, ""), 99, 4, fault.Unavailable},
		"a long wait":      {status(429, "3600"), 99, 1, fault.Unavailable},
		"a refused login":  {status(401, ""), 99, 1, fault.Unauthorized},
		"a cut body": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "5")
			fmt.Fprint(w, "he")
		}, 1, 2, ""},
		"other bytes":     {func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "jello") }, 99, 1, fault.Integrity},
		"a redirect loop": {func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/", http.StatusFound) }, 99, 10, fault.Unavailable},
	} {
		var requests atomic.Int32
		client := configure(t, "registry="+serve(t, func(w http.ResponseWriter, r *http.Request) {
			if requests.Add(1) <= c.times {
				c.trouble(w, r)
			} else {
				fmt.Fprint(w, "hello")
			}
		}))
		if _, err := download(client, hello("a.tgz")); requests.Load() != c.requests || (err != nil || c.want != "") && !fault.Is(err, c.want) {
			t.Errorf("%s: %v after %d requests", name, err, requests.Load())
		}
	}
}

func TestAStallEnds(t *testing.T) {
	client := configure(t, "registry="+serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	client.patience = 10 * time.Millisecond
	if _, err := download(client, hello("a.tgz")); !strings.Contains(fmt.Sprint(err), "stopped answering") {
		t.Error(err)
	}
}

func TestTheStrongestHashDecides(t *testing.T) {
	client := configure(t, "registry="+serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") }))
	wrong, unhashed := hello("a.tgz"), hello("a.tgz")
	wrong.Integrity, unhashed.SHA1 = "sha512-AAAA", ""
	for _, release := range []*manifest.Manifest{wrong, unhashed} {
		if _, err := download(client, release); !fault.Is(err, fault.Integrity) {
			t.Error(err)
		}
	}
}

func FuzzConfig(f *testing.F) {
	f.Add("registry=https://u:p@a.example\n//a.example/:_auth=${A}")
	f.Fuzz(func(t *testing.T, text string) {
		if config, err := parseConfig([]byte(text), func(string) string { return "" }); err == nil && config.For("a").User != nil {
			t.Errorf("%s holds a login", config)
		}
	})
}
