//go:build e2e

package oci_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/imagetest"
	"github.com/capbroker/capbroker/internal/rig"
)

// startRegistry runs the distribution project's registry, behind a password.
func startRegistry(t *testing.T) (host string, stop func()) {
	hash, err := bcrypt.GenerateFromPassword([]byte(imagetest.Password), bcrypt.MinCost)
	if err != nil {
		t.Fatal(err)
	}
	config := fmt.Sprintf(
		`{version: 0.1, http: {addr: "127.0.0.1:0"}, storage: {filesystem: {rootdirectory: %q}}, auth: {htpasswd: {realm: test, path: %q}}}`,
		t.TempDir(), writeFile(t, "htpasswd", fmt.Appendf(nil, "%s:%s\n", imagetest.User, hash)))
	server := exec.Command("docker-registry", "serve", writeFile(t, "config.yml", []byte(config)))
	// It would read Podman's REGISTRY_AUTH_FILE as a setting of its own.
	server.Env = []string{}
	log, err := server.StderrPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	stop = sync.OnceFunc(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	t.Cleanup(stop)
	listening := regexp.MustCompile(`listening on ([\d.:]+)`)
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return match[1], stop
		}
		t.Log(lines.Text())
	}
	t.Fatal("the registry did not start")
	return "", nil
}

func docker(t *testing.T, stdin []byte, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.Command("docker", args...)
	command.Stdin, command.Stderr = bytes.NewReader(stdin), &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("docker %v: %v\n%s", args, err, &stderr)
	}
	return strings.TrimSpace(string(output))
}

func TestWhatDockerPushesAndSaves(t *testing.T) {
	if os.Getenv("DOCKER_HOST") == "" {
		t.Fatal("set DOCKER_HOST to an engine that tests may use")
	}
	busybox, err := exec.LookPath("busybox")
	if err != nil {
		t.Fatal(err)
	}
	f := newFixture(t)
	host, stopRegistry := startRegistry(t)
	base, app := host+"/team/base:1", host+"/team/app:1"
	docker(t, imagetest.Tar(imagetest.Program(t, "bin/busybox", busybox)), "import", "-", base)
	t.Cleanup(func() { docker(t, nil, "rmi", base) })
	// Copying one file twice makes Docker repeat a layer.
	dockerfile := "FROM " + base + `
COPY motd /srv/motd
COPY other /srv/motd
COPY motd /srv/motd
ENV GREETING=hello
WORKDIR /srv
USER 1234:99
ENTRYPOINT ["busybox", "sh", "-c"]
CMD ["echo $GREETING $(busybox cat motd) $(busybox id -u) $PWD"]
`
	context := imagetest.Tar(imagetest.File("Dockerfile", dockerfile), imagetest.File("motd", "world"), imagetest.File("other", "moon"))
	docker(t, context, "build", "--network=none", "--tag", app, "-")
	t.Cleanup(func() { docker(t, nil, "rmi", app) })
	want := docker(t, nil, "run", "--rm", "--network=none", app)
	if want != "hello world 1234 /srv" {
		t.Fatalf("Docker printed %q", want)
	}
	runs := func(f *fixture, locator string) string {
		t.Helper()
		result := f.Complete(t, rig.Call(locator))
		if result.Stdout != want+"\n" {
			t.Errorf("%s printed %q", locator, result.Stdout)
		}
		return result.Receipt.ImmutableArtifact
	}

	f.refuses(at("oci:"+app), fault.Unauthorized, "docker login "+host)
	docker(t, []byte(imagetest.Password), "login", "--username", imagetest.User, "--password-stdin", host)
	docker(t, nil, "push", app)
	pushed := "oci:" + docker(t, nil, "inspect", "--format", "{{index .RepoDigests 0}}", app)
	f.refuses(at("oci:"+host+"/team/app:2"), fault.NotFound)
	runs(f, "oci:"+app)
	stopRegistry()
	runs(f, pushed)

	one, both := filepath.Join(t.TempDir(), "one.tar"), filepath.Join(t.TempDir(), "both.tar")
	docker(t, nil, "save", "--output", one, app)
	docker(t, nil, "save", "--output", both, base, app)
	plain, err := os.ReadFile(one)
	if err != nil {
		t.Fatal(err)
	}
	f.refuses(binder.Request{Locator: "oci:" + both}, fault.Usage, base, app)
	saved := runs(f.anotherHome(), "oci:"+one)
	for _, path := range []string{both + ":" + app, writeFile(t, "one.tar.gz", imagetest.Gzip(plain))} {
		if got := runs(f.anotherHome(), "oci:"+path); got != saved {
			t.Errorf("%s is %s, not %s", path, got, saved)
		}
	}
}
