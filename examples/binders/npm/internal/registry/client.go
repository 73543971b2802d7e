package registry

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/capbroker/capbroker/fault"
)

const (
	// Parallel is how many requests are made at once.
	Parallel = 8

	attempts     = 4
	longestWait  = 30 * time.Second
	maxRedirects = 10
)

// Client remembers what it has read, so it serves one resolution. It is safe for concurrent use.
type Client struct {
	config    *Config
	offline   bool
	turns     chan struct{}
	firstWait time.Duration
	patience  time.Duration
	// packuments holds a func() (*packument, error) for each name.
	packuments sync.Map
}

// New makes a client. An offline one fails wherever it would make a request.
func New(config *Config, offline bool) *Client {
	return &Client{config: config, offline: offline, turns: make(chan struct{}, Parallel), firstWait: 200 * time.Millisecond, patience: longestWait}
}

// transport sends even loopback requests through the proxy, which in cap's sandbox is the only way out.
var transport = sync.OnceValue(func() http.RoundTripper {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.MaxIdleConnsPerHost = Parallel
	if proxy, err := url.Parse(os.Getenv("HTTP_PROXY")); err == nil && proxy.Host != "" {
		t.Proxy = http.ProxyURL(proxy)
	}
	return t
})

// request is one GET, for a package of the registry at base.
type request struct {
	what    string
	base    *url.URL
	address *url.URL
	accept  string
	limit   int64
}

// passing is a failure that another attempt may not meet.
type passing struct {
	error
	retryAfter time.Duration
}

// get gives the body to consume, which may be called again if the body breaks off.
func (c *Client) get(ctx context.Context, r request, consume func(io.Reader) error) error {
	if c.offline {
		return fault.New(fault.Offline, "%s is not stored", r.what).WithHint("bind it once without --offline")
	}
	c.turns <- struct{}{}
	defer func() { <-c.turns }()
	for attempt := 1; ; attempt++ {
		err := c.attempt(ctx, r, consume)
		if ctx.Err() != nil {
			return fault.New(fault.Cancelled, "stopped fetching %s: %w", r.what, ctx.Err())
		}
		var failure passing
		if !errors.As(err, &failure) {
			return err
		}
		if attempt == attempts || failure.retryAfter > longestWait {
			return unavailable(r, failure.error)
		}
		select {
		case <-time.After(max(failure.retryAfter, c.firstWait<<(attempt-1))):
		case <-ctx.Done():
		}
	}
}

func unavailable(r request, cause error) error {
	return fault.New(fault.Unavailable, "cannot fetch %s from %s: %w", r.what, r.address.Host, cause).
		WithHint("check that the binder is granted that host and that it is up, or use --offline for what is stored")
}

func (c *Client) attempt(ctx context.Context, r request, consume func(io.Reader) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watchdog := time.AfterFunc(c.patience, cancel)
	defer watchdog.Stop()

	response, err := c.follow(ctx, r)
	if err == nil {
		defer response.Body.Close()
		if err := refusal(r, response); err != nil {
			return err
		}
		source := &body{Reader: response.Body, alive: func() { watchdog.Reset(c.patience) }, request: r}
		if err = consume(source); source.failure == nil {
			return err
		}
		err = source.failure
	}
	if _, final := errors.AsType[*fault.Error](err); final {
		return err
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return unavailable(r, err)
	}
	if ctx.Err() != nil {
		return unavailable(r, errors.New("it stopped answering"))
	}
	return passing{error: err}
}

// follow takes redirects itself, so that each hop gets only its own login and
// no error quotes a signed URL.
func (c *Client) follow(ctx context.Context, r request) (*http.Response, error) {
	address := r.address
	for range maxRedirects {
		if address.Scheme != "https" && (address.Scheme != "http" || r.base.Scheme != "http") {
			return nil, unavailable(r, errors.New("the registry points to an address that is not HTTPS"))
		}
		hop := (&http.Request{Method: http.MethodGet, URL: address, Header: http.Header{"Accept": {r.accept}, "User-Agent": {"cap-npm"}}}).WithContext(ctx)
		login := c.config.login(address)
		if login == "" && address.Scheme == r.base.Scheme && address.Host == r.base.Host {
			login = c.config.login(r.base) // some registries keep tarballs beside their own path
		}
		if login != "" {
			hop.Header.Set("Authorization", login)
		}
		response, err := transport().RoundTrip(hop)
		if err != nil || response.StatusCode/100 != 3 {
			return response, err
		}
		response.Body.Close()
		if address, err = response.Location(); err != nil {
			return nil, unavailable(r, errors.New("a redirect has no address"))
		}
	}
	return nil, unavailable(r, errors.New("too many redirects"))
}

// refusal quotes nothing that the server wrote, which may echo a login.
func refusal(r request, response *http.Response) error {
	status := response.StatusCode
	answer := errors.New("it answered " + strconv.Itoa(status) + " " + http.StatusText(status))
	switch {
	case status == http.StatusOK:
		return nil
	case status == http.StatusNotFound || status == http.StatusGone:
		return fault.New(fault.NotFound, "%s does not have %s", r.address.Host, r.what).
			WithHint("check the spelling; a private package needs a login")
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fault.New(fault.Unauthorized, "%s refused %s: %w", r.address.Host, r.what, answer).
			WithHint("grant the binder that host, and NPM_TOKEN or an .npmrc with a login for it")
	case status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= 500 && status != http.StatusNotImplemented:
		seconds, _ := strconv.ParseInt(response.Header.Get("Retry-After"), 10, 32)
		return passing{answer, time.Duration(seconds) * time.Second}
	}
	return unavailable(r, answer)
}

// body bounds a response, and keeps its own failure apart from its consumer's.
type body struct {
	io.Reader
	request
	alive   func()
	read    int64
	failure error
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	b.alive()
	if b.read += int64(n); b.read > b.limit {
		err = fault.New(fault.TooLarge, "%s is over %d MiB", b.what, b.limit>>20)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		b.failure = err
	}
	return n, err
}
