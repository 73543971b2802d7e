//go:build e2e

package e2e

import (
	"context"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// dockerUser reaches the tests' engine through a socket of its own, since only
// root may use the engine's.
type dockerUser struct {
	*user
	socket string

	mu sync.Mutex
	// containers are those that this user started, or tried to.
	containers []string
	// beforeStart, if set, decides whether a request to start one is passed on.
	beforeStart func() bool
}

func newDockerUser(t *testing.T, account string, env ...string) *dockerUser {
	engine, ok := strings.CutPrefix(os.Getenv("DOCKER_HOST"), "unix://")
	if !ok {
		t.Fatal("DOCKER_HOST is not set: run the tests under .ci/with-docker")
	}
	u := &dockerUser{user: newUser(t, account, env...)}
	u.socket = filepath.Join(u.dir, "engine", "docker.sock")
	check(t, os.Mkdir(filepath.Dir(u.socket), 0o755))
	listener, err := net.Listen("unix", u.socket)
	check(t, err)
	tool(t, "chown", account+":", u.socket)
	u.env = append(u.env, "DOCKER_HOST=unix://"+u.socket, "CAP_ISOLATION=docker")

	relay := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "docker" },
		Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", engine)
		}},
		FlushInterval: -1,
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if container, starts := strings.CutSuffix(r.URL.Path, "/start"); starts {
			u.mu.Lock()
			u.containers = append(u.containers, filepath.Base(container))
			decide := u.beforeStart
			u.beforeStart = nil
			u.mu.Unlock()
			if decide != nil && !decide() {
				return
			}
			r = r.WithContext(t.Context())
		}
		relay.ServeHTTP(w, r)
	})}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return u
}

func (u *dockerUser) lastContainer() string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.containers[len(u.containers)-1]
}

// left lists the state of each of the user's containers that the engine still has.
func (u *dockerUser) left() string {
	u.mu.Lock()
	defer u.mu.Unlock()
	args := []string{"ps", "--all", "--format", "{{.State}}"}
	for _, id := range u.containers {
		args = append(args, "--filter", "id="+id)
	}
	return tool(u.t, "docker", args...)
}
