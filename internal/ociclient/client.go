package ociclient

import (
	"context"
	"errors"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/fetch"
)

// Options says where registries are.
type Options struct {
	// Mirror stands in for Docker Hub, which is then never contacted. It is
	// HOST[:PORT][/PREFIX], or such a URL.
	Mirror string
	// InsecureRegistries are the HOST[:PORT]s that may use plain HTTP, besides
	// loopback.
	InsecureRegistries []string
}

// Client reads registries over shared connections. It is safe for concurrent use.
type Client struct {
	options Options
	http    func() (*http.Client, error)
	// pulls has each repository's latest session, for a look-up of signatures to take over.
	pulls sync.Map
}

// New does no work until a repository is read.
func New(options Options) *Client {
	return &Client{
		options: options,
		http:    sync.OnceValues(func() (*http.Client, error) { return fetch.NewClient(fetch.Options{}) }),
	}
}

// Repository reads one repository. It is safe for concurrent use.
type Repository struct {
	client *Client
	ref    Reference
	// scope is what a token is asked for.
	scope string

	mu      sync.Mutex
	session *session
}

// Repository names ref's repository. It uses no network and reads no login
// until content is asked for.
func (c *Client) Repository(ref Reference) *Repository {
	return &Repository{client: c, ref: ref, scope: transport.PullScope}
}

// session is a repository after the registry's authentication handshake.
type session struct {
	endpoint
	login login
	http  *http.Client
	began time.Time
}

func (r *Repository) connect(ctx context.Context) (*session, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.session != nil {
		return r.session, nil
	}
	target, err := r.client.options.endpoint(r.ref)
	if err != nil {
		return nil, err
	}
	plain, err := r.client.http()
	if err != nil {
		return nil, err
	}
	var schemes []name.Option
	if target.mayUseHTTP {
		schemes = append(schemes, name.Insecure)
	}
	registry, err := name.NewRegistry(target.host, schemes...)
	if err != nil {
		return nil, fault.New(fault.Usage, "%w", err)
	}
	s := &session{endpoint: target, http: &http.Client{CheckRedirect: plain.CheckRedirect}}
	if s.login, err = findLogin(ctx, target); err != nil {
		return nil, err
	}
	guarded := httpGuard{plain.Transport, r.client.options, target}
	scopes := []string{registry.Repo(target.repository).Scope(r.scope)}
	auth := &authorizer{host: target.host, handshake: func(ctx context.Context, challenges []string) (http.RoundTripper, error) {
		return transport.NewWithContext(ctx, registry, s.login.auth, pingFilter{guarded, challenges}, scopes)
	}}
	if auth.current, err = auth.handshake(ctx, nil); err != nil {
		// An answer over HTTP says more than the failure of HTTPS before it.
		if _, answered := errors.AsType[*transport.Error](err); !answered {
			err = fetch.Failure(target.url(), telling(err))
		}
		return nil, s.explain(err)
	}
	r.session, s.http.Transport, s.began = s, auth, time.Now()
	for repository, earlier := range r.client.pulls.Range {
		if !earlier.(*session).isRecent() {
			r.client.pulls.CompareAndDelete(repository, earlier)
		}
	}
	r.client.pulls.Store(r.ref.Name(), s)
	return s, nil
}

// telling passes over the failure of HTTPS at a server that speaks plain HTTP.
// The library gives both failures in a slice that has no Unwrap.
func telling(err error) error {
	both := reflect.ValueOf(err)
	if both.Kind() == reflect.Slice && errors.Is(err, http.ErrSchemeMismatch) {
		if plain, ok := reflect.TypeAssert[error](both.Index(both.Len() - 1)); ok && !errors.Is(plain, errPlainHTTP) {
			return plain
		}
	}
	return err
}

// isRecent holds for as long as the shortest token lasts.
func (s *session) isRecent() bool { return time.Since(s.began) < time.Minute }

// explain gives a failure the code and the next step that suit a registry.
func (s *session) explain(err error) error {
	failure := fault.From(err)
	// The library's errors quote the token server's answer, which may hold a token.
	failure.Message, _, _ = strings.Cut(failure.Message, ":\n")
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		failure = fetch.StatusFailure(refusal.Request.URL, refusal.StatusCode)
		if failure.Code == fault.NotFound {
			return failure.WithHint("check that %s is a container registry", s.host)
		}
	}
	switch {
	case failure.Code == fault.Unauthorized && s.login.problem != nil:
		return failure.WithHint("no login was sent, because yours could not be read: %v", s.login.problem)
	case failure.Code == fault.Unauthorized:
		return failure.WithHint("check the repository's name; if it is private, run `docker login %s`", s.host)
	case !s.mayUseHTTP && errors.Is(err, http.ErrSchemeMismatch):
		return failure.WithHint(plainHTTPHint, s.host)
	}
	return failure
}
