//go:build e2e

package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/e2e/lab"
	"github.com/capbroker/capbroker/internal/wheeltest"
)

// buildCapImage builds the Dockerfile on local base images. Its modules come from
// this machine's module cache, which has the layout of a proxy.
func buildCapImage(t *testing.T) string {
	goImage := buildOnDebian(t, "testdata/go.Dockerfile", tool(t, "go", "env", "GOROOT"))
	tool(t, "go", "mod", "download")
	proxy := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(tool(t, "go", "env", "GOMODCACHE"), "cache/download"))))
	defer proxy.Close()
	return dockerBuild(t, "--network=host", "--build-arg", "GOPROXY="+proxy.URL,
		"--build-arg", "GO_IMAGE="+goImage, "--build-arg", "PYTHON_IMAGE="+debian(t), lab.Source("."))
}

// namespaceOptions are those that the Dockerfile tells its users to give.
func namespaceOptions(t *testing.T) []string {
	options := []string{"--security-opt=seccomp=unconfined", "--security-opt=systempaths=unconfined"}
	if strings.Contains(tool(t, "docker", "info", "--format", "{{.SecurityOptions}}"), "apparmor") {
		options = append(options, "--security-opt=apparmor=unconfined")
	}
	return options
}

func TestDockerfile(t *testing.T) {
	t.Parallel()
	image, options := buildCapImage(t), namespaceOptions(t)
	// The tests of deploy/ run where nothing can be downloaded, so they take the image from here.
	if archive := os.Getenv("CAP_IMAGE_ARCHIVE"); archive != "" {
		tool(t, "docker", "save", "--output", archive, image)
	}
	container := func(t *testing.T, status int, options []string, args ...string) string {
		t.Helper()
		return expect(t, status, exec.CommandContext(t.Context(), "docker", slices.Concat([]string{"run", "--rm"}, options, []string{image}, args)...))
	}
	run := func(t *testing.T, status int, options []string, args ...string) document {
		t.Helper()
		return decode[document](t, container(t, status, options, append([]string{"run", "--output", "json"}, args...)...))
	}
	// The engine has no bridge, and the registry is on the host's loopback.
	const reachRegistry = "--network=host"
	busybox, _ := pushBusybox(t, startRegistry(t))
	echo := []string{busybox, "--approve", "--", "echo", "hello"}

	t.Run("runs as an ordinary user", func(t *testing.T) {
		equal(t, "the uid", container(t, 0, []string{"--entrypoint=id"}, "-u"), "10001\n")
	})
	t.Run("runs a module under the default options", func(t *testing.T) {
		result := run(t, 0, []string{"--volume", modulePath + ":/guest.wasm:ro"}, "wasm:/guest.wasm", "--", "echo", "hello")
		equal(t, "stdout", result.Stdout, "hello\n")
		equal(t, "the actor", result.Receipt.Actor, "cap")
	})
	t.Run("runs a wheel", func(t *testing.T) {
		wheel := wheeltest.Wheel{Name: "twice", Files: map[string]string{"twice.py": "def double(n): return 2 * n\n"}}
		tool(t, "install", "-m", "644", wheel.Write(t), scratch)
		volume := "--volume=" + filepath.Join(scratch, wheel.Filename()) + ":/" + wheel.Filename() + ":ro"
		result := run(t, 0, append([]string{volume}, options...), "pypi:/"+wheel.Filename(), "--symbol", "double", "--input", "[21]", "--approve")
		equal(t, "the result", string(result.Output), "42")
	})
	t.Run("runs an image", func(t *testing.T) {
		equal(t, "stdout", run(t, 0, append([]string{reachRegistry}, options...), echo...).Stdout, "hello\n")
	})
	for i, option := range options {
		t.Run("refuses without "+option, func(t *testing.T) {
			result := run(t, 125, slices.Concat([]string{reachRegistry}, options[:i], options[i+1:]), echo...)
			equal(t, "the error", result.Error.Code, "backend")
			equal(t, "stdout", result.Stdout, "")
			t.Log(result.Error.Message)
		})
	}
}
