package docker

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
)

// settings gives the test an empty Docker configuration, and a way to add to it.
func settings(t *testing.T) (write func(name, content string) string) {
	folder := t.TempDir()
	for _, name := range []string{"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_TLS", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"} {
		t.Setenv(name, "")
	}
	t.Setenv("DOCKER_CONFIG", folder)
	return func(name, content string) string {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
}

func addContext(write func(name, content string) string, name, host string) (tlsFolder string) {
	id := digest.FromString(name).Encoded()
	write("contexts/meta/"+id+"/meta.json", fmt.Sprintf(`{"Name":%q,"Endpoints":{"docker":{"Host":%q,"SkipTLSVerify":false}}}`, name, host))
	return "contexts/tls/" + id + "/docker/"
}

func TestEndpointIsFoundInTheDockerCLIsOrder(t *testing.T) {
	write := settings(t)
	sockets := []string{filepath.Join(t.TempDir(), "absent.sock")}
	expect := func(want string) {
		t.Helper()
		if at, err := findEndpoint(sockets); !strings.Contains(fmt.Sprint(at.host, err), want) {
			t.Errorf("found %q, %v; want %s", at.host, err, want)
		}
	}
	expect("no Docker or Podman socket")
	sockets = append(sockets, write("podman.sock", ""))
	expect("podman.sock")
	write("config.json", `{"currentContext": "current"}`)
	expect(`cannot read the Docker context "current"`)
	addContext(write, "current", "unix:///current.sock")
	expect("unix:///current.sock")
	addContext(write, "named", "unix:///named.sock")
	t.Setenv("DOCKER_CONTEXT", "named")
	expect("unix:///named.sock")
	t.Setenv("DOCKER_CONTEXT", "default")
	expect("podman.sock")
	t.Setenv("DOCKER_HOST", "engine.invalid:2375")
	expect("tcp://engine.invalid:2375")
}

func pong(version string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Api-Version", version) }
}

func TestAContextsAuthorityIsTrusted(t *testing.T) {
	server := httptest.NewTLSServer(pong("1.44"))
	defer server.Close()
	write := settings(t)
	tlsFolder := addContext(write, "remote", "tcp://"+server.Listener.Addr().String())
	write(tlsFolder+"ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	t.Setenv("DOCKER_CONTEXT", "remote")
	e, err := connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	if e.ClientVersion() != "1.44" {
		t.Errorf("the version is %s", e.ClientVersion())
	}
	_, err = e.openGrants(t.Context(), []authority.Mount{{Host: t.TempDir(), Guest: "/data"}}, "")
	if !fault.Is(err, fault.Unsupported) || !strings.Contains(err.Error(), "another machine") {
		t.Errorf("a mount gave %v", err)
	}
}

func TestAnOldEngineIsRefused(t *testing.T) {
	server := httptest.NewServer(pong("1.40"))
	defer server.Close()
	settings(t)
	t.Setenv("DOCKER_HOST", "tcp://"+server.Listener.Addr().String())
	if _, err := connect(t.Context()); err == nil || !strings.Contains(fault.From(err).Hint, "20.10") {
		t.Errorf("connect gave %v", err)
	}
}

func TestALoadsFailureIsFoundInItsProgress(t *testing.T) {
	const loading = `{"stream":"Loading"}` + "\n"
	if err := firstError(strings.NewReader(loading)); err != nil {
		t.Error(err)
	}
	if err := firstError(strings.NewReader(loading + `{"errorDetail":{"message":"no space"}}`)); fmt.Sprint(err) != "no space" {
		t.Errorf("got %v", err)
	}
}
