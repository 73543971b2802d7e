package fetch

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

const maxRedirects = 10

// SameOrigin reports whether two URLs share a scheme, a host and a port.
func SameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}

func port(u *url.URL) string {
	if u.Scheme == "https" {
		return cmp.Or(u.Port(), "443")
	}
	return cmp.Or(u.Port(), "80")
}

// checkRedirect is stricter than net/http, which lets credentials follow a
// redirect to another port or to a subdomain.
func checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return fmt.Errorf("redirected more than %d times", maxRedirects)
	}
	next.Header.Del("Referer") // a signed URL's query is a credential too
	if first := via[0].URL; SameOrigin(first, next.URL) {
		next.URL.User = cmp.Or(next.URL.User, first.User)
	} else {
		next.Header.Del("Authorization")
		next.Header.Del("Cookie")
	}
	return nil
}

// noDowngrade is a transport, so that it also holds for libraries that put a
// client of their own around ours.
type noDowngrade struct{ next http.RoundTripper }

func (t noDowngrade) RoundTrip(req *http.Request) (*http.Response, error) {
	if redirect := req.Response; redirect != nil && redirect.TLS != nil && req.URL.Scheme != "https" {
		return nil, errors.New("refused a redirect from HTTPS to " + Redact(req.URL))
	}
	return t.next.RoundTrip(req)
}
