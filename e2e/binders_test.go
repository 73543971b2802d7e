//go:build e2e

package e2e

import (
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/capbroker/capbroker/e2e/lab"
)

func TestScaffoldsPassConformance(t *testing.T) {
	for _, language := range []string{"go", "python"} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, root)
			project := query[struct{ Steps []string }](u, 0, "binders", "new", "hello", "--language", language)
			u.dir = filepath.Join(u.dir, "hello")
			project.Steps[len(project.Steps)-1] += " --missing hello:absent"
			var printed string
			for _, step := range project.Steps {
				if args, ours := strings.CutPrefix(step, "cap "); ours {
					printed += expect(t, 0, u.command("sh", "-c", capPath+" "+args))
					continue
				}
				// Tidying would ask a server about modules that are already here.
				step = strings.Replace(step, "go mod tidy", "cp "+lab.Source("go.sum")+" .", 1)
				build := exec.CommandContext(t.Context(), "sh", "-c", step)
				build.Dir, build.Env = u.dir, append(os.Environ(), "GOFLAGS=-mod=mod", "GOPROXY=off")
				expect(t, 0, build)
			}
			contains(t, "the output", printed, "Hello, world!\n")
			contains(t, "the output", printed, "passes the binder suite")
		})
	}
}

// tunnelTo is an HTTP proxy that leads to one address, and counts its tunnels.
func tunnelTo(t *testing.T, address string, tunnels *atomic.Int32) string {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		server, err := net.Dial("tcp", address)
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer server.Close()
		client, _, _ := http.NewResponseController(w).Hijack()
		defer client.Close()
		tunnels.Add(1)
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go io.Copy(server, client) //nolint:errcheck // either end may close first
		_, _ = io.Copy(client, server)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

func TestTheNativeBinderBehindAProxyAndAPrivateCA(t *testing.T) {
	t.Parallel()
	server := httptest.NewTLSServer(http.FileServer(http.Dir(filepath.Dir(lab.BusyboxPath))))
	defer server.Close()
	host, u := server.Listener.Addr().String(), newUser(t, ordinary, "TOKEN=hunter2")
	tool(t, "cp", lab.Source("examples/binders/native/binder.py"), u.dir)
	check(t, os.WriteFile(filepath.Join(u.dir, "ca.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o644))
	add := func(flags ...string) string {
		return query[struct{ Digest string }](u, 0, append([]string{"binders", "add", "./binder.py"}, flags...)...).Digest
	}
	call := []string{"exe:" + server.URL + "/busybox", "--approve", "--", "echo", "hello"}

	add("--ca", "ca.pem")
	equal(t, "with no host", u.run(125, call...).Error.Code, "unavailable")
	add("--net", host)
	contains(t, "with no CA", u.run(125, call...).Error.Message, "CERTIFICATE_VERIFY_FAILED")

	// With a secret for the host, it is the broker that must trust the CA.
	var tunnels atomic.Int32
	program := add("--secret", "TOKEN=env:TOKEN@"+host, "--ca", "ca.pem", "--proxy", tunnelTo(t, host, &tunnels))
	u.cap(0, "lock", call[0])
	server.Close()
	ran := u.run(0, append([]string{"--locked", "--offline"}, call...)...)
	equal(t, "the output", ran.Stdout, "hello\n")
	equal(t, "the tunnels", tunnels.Load(), 1)
	equal(t, "the receipt's binder", ran.Receipt.Materials[len(ran.Receipt.Materials)-1].Digest.String(), program)
}
