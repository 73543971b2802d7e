package ociclient

import (
	"errors"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/fetch"
)

// endpoint is where a repository is really read from.
type endpoint struct {
	host       string
	repository string
	// mayUseHTTP allows plain HTTP when the host does not answer HTTPS.
	mayUseHTTP bool
}

func (o Options) endpoint(ref Reference) (endpoint, error) {
	switch {
	case ref.Registry != hub:
		return endpoint{ref.Registry, ref.Repository, o.allowsHTTP(ref.Registry)}, nil
	case o.Mirror == "":
		return endpoint{name.DefaultRegistry, ref.Repository, false}, nil
	}
	address := o.Mirror
	if !strings.Contains(address, "://") {
		address = "//" + address
	}
	mirror, err := url.Parse(address)
	if err != nil || mirror.Host == "" || mirror.User != nil || !slices.Contains([]string{"", "http", "https"}, mirror.Scheme) {
		// The setting is not quoted, as it may hold a password.
		return endpoint{}, fault.New(fault.Usage, "the registry mirror is not HOST[:PORT][/PREFIX] or such a URL").
			WithHint("give credentials with `docker login` or `podman login`, not in the address")
	}
	if mirror.Scheme == "http" && !o.allowsHTTP(mirror.Host) {
		return endpoint{}, fault.New(fault.Usage, "the registry mirror %s: %w", mirror.Host, errPlainHTTP).
			WithHint(plainHTTPHint, mirror.Host)
	}
	// Some tools want a mirror's address to include the API's root.
	repository := strings.TrimPrefix(path.Join("/", mirror.Path)+"/", "/v2/") + ref.Repository
	return endpoint{
		host:       mirror.Host,
		repository: strings.TrimLeft(repository, "/"),
		mayUseHTTP: mirror.Scheme != "https" && o.allowsHTTP(mirror.Host),
	}, nil
}

func (e endpoint) url(parts ...string) *url.URL {
	// The library's transport changes the scheme to the one that answered.
	return &url.URL{Scheme: "https", Host: e.host, Path: path.Join("/v2", e.repository, path.Join(parts...))}
}

// allowsHTTP reports whether HOST[:PORT] is loopback or listed as insecure. An
// entry with no port stands for every port of its host.
func (o Options) allowsHTTP(host string) bool {
	hostname := (&url.URL{Host: host}).Hostname()
	if fetch.IsLoopback(strings.ToLower(hostname)) {
		return true
	}
	return slices.ContainsFunc(o.InsecureRegistries, func(listed string) bool {
		listed = strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(listed), "http://"), "/")
		return strings.EqualFold(listed, host) || strings.EqualFold(listed, hostname)
	})
}

var errPlainHTTP = errors.New("plain HTTP is not allowed")

const plainHTTPHint = "use HTTPS, or list %s among the insecure registries"

// httpGuard stops plain HTTP before it is dialled. Left alone, the library
// falls back to it for every private IPv4 address and *.localhost name.
type httpGuard struct {
	next    http.RoundTripper
	options Options
	target  endpoint
}

func (g httpGuard) RoundTrip(req *http.Request) (*http.Response, error) {
	allowed := g.options.allowsHTTP(req.URL.Host)
	if req.URL.Host == g.target.host {
		allowed = g.target.mayUseHTTP
	}
	if req.URL.Scheme != "https" && !allowed {
		return nil, fault.New(fault.Unavailable, "%w to %s", errPlainHTTP, req.URL.Host)
	}
	// The body of a request for a token holds a credential.
	if redirect := req.Response; redirect != nil && req.Method == http.MethodPost && req.ContentLength > 0 && !fetch.SameOrigin(redirect.Request.URL, req.URL) {
		return nil, fault.New(fault.Unavailable, "refused to send the login on to %s", req.URL.Host)
	}
	return g.next.RoundTrip(req)
}
