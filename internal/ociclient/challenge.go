package ociclient

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
)

const challengeHeader = "Www-Authenticate"

// authorizer shakes hands again when a registry that let the ping by asks for a
// token later. The library heeds only the ping's challenge.
type authorizer struct {
	host      string
	handshake func(ctx context.Context, challenges []string) (http.RoundTripper, error)

	mu      sync.Mutex
	current http.RoundTripper
}

func (a *authorizer) RoundTrip(req *http.Request) (*http.Response, error) {
	a.mu.Lock()
	used := a.current
	a.mu.Unlock()
	resp, err := used.RoundTrip(req)
	if err != nil || resp.StatusCode != http.StatusUnauthorized || req.URL.Host != a.host || req.Body != nil {
		return resp, err
	}
	challenges := resp.Header.Values(challengeHeader)
	if isBearer(req.Header.Get("Authorization")) || !slices.ContainsFunc(challenges, isBearer) {
		return resp, nil
	}
	_ = resp.Body.Close()
	renewed, err := a.replace(req.Context(), used, challenges)
	if err != nil {
		return nil, err
	}
	return renewed.RoundTrip(req)
}

func isBearer(header string) bool { return strings.HasPrefix(strings.ToLower(header), "bearer ") }

// replace makes one handshake for all the requests that were refused together.
func (a *authorizer) replace(ctx context.Context, used http.RoundTripper, challenges []string) (http.RoundTripper, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.current == used {
		renewed, err := a.handshake(ctx, challenges)
		if err != nil {
			return nil, err
		}
		a.current = renewed
	}
	return a.current, nil
}

// pingFilter edits the answer to the ping, which the library would read to its
// end however long it is. Any challenges stand in for the answer's own.
type pingFilter struct {
	next       http.RoundTripper
	challenges []string
}

func (f pingFilter) RoundTrip(req *http.Request) (*http.Response, error) {
	const maxBody = 64 << 10
	resp, err := f.next.RoundTrip(req)
	first := req
	for first.Response != nil {
		first = first.Response.Request
	}
	if err != nil || first.URL.Path != "/v2/" {
		return resp, err
	}
	resp.Body = struct {
		io.Reader
		io.Closer
	}{io.LimitReader(resp.Body, maxBody), resp.Body}
	if f.challenges != nil {
		resp.StatusCode, resp.Header[challengeHeader] = http.StatusUnauthorized, f.challenges
	}
	return resp, nil
}
