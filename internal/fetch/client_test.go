package fetch

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/capbroker/capbroker/fault"
)

// patient never takes a busy machine for a stall, and barely waits to retry.
func patient(t *testing.T, opts Options) *http.Client {
	t.Helper()
	return stallingAfter(t, opts, time.Minute)
}

func stallingAfter(t *testing.T, opts Options, stall time.Duration) *http.Client {
	t.Helper()
	client, err := newClient(opts, stall, time.Millisecond)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

type server struct {
	*httptest.Server
	requests, connections atomic.Int64
}

// handler also learns which request this is, counting from 1.
type handler func(w http.ResponseWriter, r *http.Request, n int64)

func unstarted(t *testing.T, handle handler) *server {
	s := &server{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handle(w, r, s.requests.Add(1))
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.connections.Add(1)
		}
	}
	t.Cleanup(s.Close)
	return s
}

func serve(t *testing.T, handle handler) *server {
	s := unstarted(t, handle)
	s.Start()
	return s
}

func hello(w http.ResponseWriter, _ *http.Request, _ int64) { fmt.Fprint(w, "hello") }

func request(t *testing.T, address string) *http.Request {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	if err != nil {
		t.Fatal(err)
	}
	return req
}

func read(send func(*http.Client, *http.Request) (*http.Response, error), client *http.Client, req *http.Request) (string, error) {
	resp, err := send(client, req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return string(body), err
}

func wantFault(t *testing.T, err error, code fault.Code, text string) {
	t.Helper()
	if !fault.Is(err, code) || !strings.Contains(err.Error()+fault.From(err).Hint, text) {
		t.Fatalf("got %v, want a %s fault with %q", err, code, text)
	}
}

func withSecrets(address string) string {
	return strings.Replace(address, "://", "://secret-user:secret-password@", 1) + "/file?token=secret-query"
}

func TestStatusesAreRetriedOnlyWhenTheyMayPass(t *testing.T) {
	for _, c := range []struct {
		status     int
		retryAfter string
		code       fault.Code
		requests   int64
	}{
		{404, "", fault.NotFound, 1},
		{410, "", fault.NotFound, 1},
		{401, "", fault.Unauthorized, 1},
		{403, "", fault.Unauthorized, 1},
		{400, "", fault.Unavailable, 1},
		{501, "", fault.Unavailable, 1},
		{500, "", fault.Unavailable, 1 + maxRetries},
		{502, "", fault.Unavailable, 1 + maxRetries},
		{429, "0", fault.Unavailable, 1 + maxRetries},
		{429, "soon", fault.Unavailable, 1 + maxRetries},
		{429, "21600", fault.Unavailable, 1},
		{503, time.Now().Add(time.Hour).UTC().Format(http.TimeFormat), fault.Unavailable, 1},
	} {
		t.Run(fmt.Sprint(c.status, c.requests), func(t *testing.T) {
			s := serve(t, func(w http.ResponseWriter, _ *http.Request, _ int64) {
				w.Header().Set("Retry-After", c.retryAfter)
				w.WriteHeader(c.status)
			})
			_, err := read(Do, patient(t, Options{}), request(t, withSecrets(s.URL)))
			wantFault(t, err, c.code, fmt.Sprintf("%s/file: %d", s.URL, c.status))
			if got := s.requests.Load(); got != c.requests {
				t.Errorf("%d requests, want %d", got, c.requests)
			}
		})
	}
}

func TestRetryAfterReplacesTheBackoff(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request, n int64) {
		if n > 2 {
			hello(w, r, n)
			return
		}
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	client, _ := newClient(Options{}, time.Minute, time.Hour)
	ctx, cancel := context.WithTimeout(t.Context(), maxRetryAfter)
	defer cancel()
	if body, err := read(Do, client, request(t, s.URL).WithContext(ctx)); body != "hello" {
		t.Fatal(body, err)
	}
}

func TestDroppedConnectionIsRetried(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request, n int64) {
		if n == 1 {
			panic(http.ErrAbortHandler)
		}
		hello(w, r, n)
	})
	if body, err := read(Do, patient(t, Options{}), request(t, s.URL)); body != "hello" {
		t.Fatal(body, err)
	}
}

func TestRefusedConnectionIsNotRetriedAndHidesSecrets(t *testing.T) {
	s := serve(t, hello)
	s.Close()
	client, _ := newClient(Options{}, time.Minute, time.Hour)
	ctx, cancel := context.WithTimeout(t.Context(), maxRetryAfter)
	defer cancel()
	_, err := read(Do, client, request(t, withSecrets(s.URL)).WithContext(ctx))
	wantFault(t, err, fault.Unavailable, "connection refused")
	if strings.Contains(err.Error(), "secret") {
		t.Error(err)
	}
}

func TestSilenceFails(t *testing.T) {
	for _, sent := range []string{"", "part"} {
		s := serve(t, func(w http.ResponseWriter, r *http.Request, _ int64) {
			if sent != "" {
				fmt.Fprint(w, sent)
				w.(http.Flusher).Flush()
			}
			<-r.Context().Done()
		})
		_, err := read(Download, stallingAfter(t, Options{}, 100*time.Millisecond), request(t, s.URL))
		wantFault(t, err, fault.Unavailable, s.URL)
		if got := s.requests.Load(); got > 2 {
			t.Errorf("waited for the same silence %d times", got)
		}
	}
}

func TestTrickleFails(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request, _ int64) {
		for i := 0; i < 4000 && r.Context().Err() == nil; i++ {
			fmt.Fprint(w, " ")
			w.(http.Flusher).Flush()
			time.Sleep(2 * time.Millisecond)
		}
	})
	_, err := read(Do, stallingAfter(t, Options{}, 200*time.Millisecond), request(t, s.URL))
	wantFault(t, err, fault.Unavailable, s.URL)
}

func TestCancellationIsNotAFailureOfTheServer(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s := serve(t, func(_ http.ResponseWriter, r *http.Request, _ int64) {
		cancel()
		<-r.Context().Done()
	})
	_, err := read(Do, patient(t, Options{}), request(t, s.URL).WithContext(ctx))
	wantFault(t, err, fault.Cancelled, "")
}

func TestConnectionsAreKept(t *testing.T) {
	s, client := serve(t, hello), patient(t, Options{})
	for range 20 {
		if _, err := read(Download, client, request(t, s.URL)); err != nil {
			t.Fatal(err)
		}
	}
	if got := s.connections.Load(); got != 1 {
		t.Errorf("%d connections", got)
	}
}

func TestCredentialsStayWithTheirOrigin(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request, _ int64) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
			return
		}
		fmt.Fprint(w, r.Header.Get("Authorization"), r.Header.Get("Cookie"), r.Referer())
	}
	origin, otherPort := serve(t, echo), serve(t, echo)
	for _, target := range []*server{origin, otherPort} {
		inHeader := request(t, origin.URL+"?to="+target.URL)
		inHeader.Header.Set("Authorization", "Bearer secret")
		inHeader.Header.Set("Cookie", "secret=1")
		for _, req := range []*http.Request{inHeader, request(t, withSecrets(origin.URL)+"&to="+target.URL)} {
			sent, err := read(Do, patient(t, Options{}), req)
			if err != nil || (sent != "") != (target == origin) {
				t.Errorf("same origin %t: the target saw %q, %v", target == origin, sent, err)
			}
		}
	}
}

func TestSameOrigin(t *testing.T) {
	base, _ := url.Parse("https://a.example/x")
	for address, want := range map[string]bool{
		"https://A.example:443/y": true,
		"https://b.a.example/x":   false,
		"https://a.example:444/x": false,
		"http://a.example:443/x":  false,
	} {
		if other, _ := url.Parse(address); SameOrigin(base, other) != want {
			t.Errorf("%s: want %t", address, want)
		}
	}
}

func TestRedirectsAreBounded(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request, _ int64) { http.Redirect(w, r, "/", http.StatusFound) })
	_, err := read(Do, patient(t, Options{}), request(t, s.URL))
	wantFault(t, err, fault.Unavailable, "redirected more than")
	if got := s.requests.Load(); got != 1+maxRedirects {
		t.Errorf("%d requests", got)
	}
}

// pemOf writes a TLS server's certificate and key, which also serve as a client's.
func pemOf(t *testing.T, s *server) string {
	t.Helper()
	key, err := x509.MarshalPKCS8PrivateKey(s.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})
	text = append(text, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	path := filepath.Join(t.TempDir(), "both.pem")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestNoDowngrade(t *testing.T) {
	plain := serve(t, hello)
	secure := unstarted(t, func(w http.ResponseWriter, r *http.Request, _ int64) {
		http.Redirect(w, r, withSecrets(plain.URL), http.StatusFound)
	})
	secure.EnableHTTP2 = true
	secure.StartTLS()
	_, err := read(Do, patient(t, Options{CAFile: pemOf(t, secure)}), request(t, secure.URL))
	wantFault(t, err, fault.Unavailable, "from HTTPS")
	if plain.requests.Load() != 0 || strings.Contains(err.Error(), "secret") {
		t.Errorf("%d plain requests: %v", plain.requests.Load(), err)
	}
}

func TestPrivateCAAndClientCertificate(t *testing.T) {
	s := unstarted(t, hello)
	s.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	s.StartTLS()
	both := pemOf(t, s)
	_, err := read(Do, patient(t, Options{}), request(t, s.URL))
	wantFault(t, err, fault.Unavailable, "SSL_CERT_FILE")
	_, err = read(Do, patient(t, Options{CAFile: both}), request(t, s.URL))
	wantFault(t, err, fault.Unavailable, s.URL)
	if body, err := read(Do, patient(t, Options{CAFile: both, ClientCert: both}), request(t, s.URL)); body != "hello" {
		t.Fatal(body, err)
	}
}

func TestProxy(t *testing.T) {
	target := serve(t, hello)
	proxy := serve(t, func(w http.ResponseWriter, r *http.Request, _ int64) {
		fmt.Fprint(w, r.RequestURI, " ", r.Header.Get("Proxy-Authorization"))
	})
	client := patient(t, Options{Proxy: "a:b@" + proxy.Listener.Addr().String()})
	if body, err := read(Do, client, request(t, target.URL+"/x")); body != target.URL+"/x Basic YTpi" {
		t.Fatal(body, err)
	}
}

func TestBadStallTimeout(t *testing.T) {
	for _, value := range []string{"30", "0s"} {
		t.Setenv(stallVariable, value)
		_, err := NewClient(Options{})
		wantFault(t, err, fault.Usage, stallVariable)
	}
}

func TestBadOptions(t *testing.T) {
	for text, opts := range map[string]Options{
		"no such file":       {CAFile: filepath.Join(t.TempDir(), "absent")},
		"no PEM":             {CAFile: os.DevNull},
		"client certificate": {ClientCert: os.DevNull},
		"not a URL":          {Proxy: "http://a:secret@[bad"},
	} {
		_, err := NewClient(opts)
		if wantFault(t, err, fault.Usage, text); strings.Contains(err.Error(), "secret") {
			t.Error(err)
		}
	}
}
