package kubernetes

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/imagetest"
)

// refusingCluster is the kubeconfig's. It counts its requests, and takes no login.
func refusingCluster(t *testing.T) *atomic.Int32 {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	t.Cleanup(server.Close)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	config := `{"current-context": "a", "contexts": [{"name": "a", "context": {"cluster": "a"}}], "clusters": [{"name": "a", "cluster": {"server": %q}}]}`
	if err := os.WriteFile(path, fmt.Appendf(nil, config, server.URL), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBECONFIG", path)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	return &requests
}

func probe(t *testing.T, options Options) *fault.Error {
	t.Helper()
	options.Home = t.TempDir()
	backend := New(options)
	defer backend.Close()
	_, err := backend.Probe(t.Context())
	if err == nil {
		t.Fatal("the probe succeeded")
	}
	return fault.From(err)
}

func TestBadSettingsContactNothing(t *testing.T) {
	requests, registry := refusingCluster(t), imagetest.NewRegistry(t)
	for _, c := range []struct {
		options Options
		fix     string
	}{
		{Options{}, "--kube-registry"},
		{Options{Registry: registry.Host + "/cap", Context: "absent"}, "--kube-context"},
		{Options{Registry: registry.Host + "/cap", Namespace: "Not/One"}, "--kube-namespace"},
	} {
		if err := probe(t, c.options); !strings.Contains(err.Hint, c.fix) {
			t.Errorf("%+v: %v, with the hint %q", c.options, err, err.Hint)
		}
	}
	if requests.Load() > 0 || len(registry.Requests()) > 0 {
		t.Errorf("the cluster had %d requests, and the registry %v", requests.Load(), registry.Requests())
	}
}

func TestRepositoryNeedsItsHost(t *testing.T) {
	for setting, want := range map[string]string{
		"registry.example/team/cap/": "registry.example/team/cap",
		"Registry.Example:5000/cap":  "registry.example:5000/cap",
		"cap":                        "", "team/cap": "", "registry.example": "", "localhost:5000": "",
		"registry.example/cap:1": "", "https://registry.example/cap": "",
	} {
		ref, err := parseRepository(setting)
		if want == "" && !fault.Is(err, fault.Usage) || want != "" && (err != nil || ref.String() != want) {
			t.Errorf("%s gives %s and %v, want %q", setting, ref, err, want)
		}
	}
}

func TestContentIsPushedOnceWithTheUsersLogin(t *testing.T) {
	refusingCluster(t)
	registry := imagetest.NewRegistry(t)
	registry.Intercept(imagetest.TokenAuth(false))
	options := Options{Registry: registry.Host + "/cap"}
	uploads := func() int {
		return len(slices.DeleteFunc(registry.Requests(), func(r string) bool { return !strings.HasSuffix(r, "/uploads/") }))
	}

	imagetest.Home(t)
	if err := probe(t, options); err.Code != fault.Unauthorized || !strings.Contains(err.Hint, "docker login") {
		t.Errorf("with no login: %v, with the hint %q", err, err.Hint)
	}
	imagetest.Home(t, imagetest.File(".docker/config.json", imagetest.Login(registry.Host, imagetest.Password)))
	for range 2 {
		if err := probe(t, options); !strings.Contains(err.Hint, "log in to the cluster") {
			t.Errorf("with a login: %v, with the hint %q", err, err.Hint)
		}
		if got := uploads(); got != 3 {
			t.Errorf("%d uploads, want a config, the init's layer and the sealed folder's", got)
		}
	}
}
