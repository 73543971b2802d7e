//go:build e2e

package e2e

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/e2e/lab"
)

const modulePrefix = "github.com/capbroker/capbroker"

// inFolder runs a line of shell that must succeed, with none of the machine's git settings.
func inFolder(t *testing.T, dir, line string, env ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-e", "-o", "pipefail", "-c", line)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file")
	cmd.Env = append(cmd.Env, env...)
	return strings.TrimSpace(expect(t, 0, cmd))
}

// newRepository holds the work tree, as one commit that no other run of the test has.
func newRepository(t *testing.T) string {
	dir := t.TempDir()
	inFolder(t, lab.Source("."), `git -c safe.directory='*' ls-files -z --cached --others --exclude-standard |
		tar -c --null --ignore-failed-read -T - | tar -x --no-same-owner -C "$COPY"`, "COPY="+dir)
	inFolder(t, dir, "git init -q && git add -f . && git -c user.name=test -c user.email=test@example.com commit -qm "+rand.Text())
	return dir
}

// forgetVersion cleans the module cache, which is the machine's so that no dependency is compiled again.
func forgetVersion(t *testing.T, version string) {
	cache := tool(t, "go", "env", "GOMODCACHE")
	t.Cleanup(func() {
		for _, pattern := range []string{modulePrefix + "@" + version, "cache/download/" + modulePrefix + "/@v/" + version + ".*"} {
			names, _ := filepath.Glob(filepath.Join(cache, pattern))
			for _, name := range names {
				check(t, os.RemoveAll(name))
			}
		}
	})
}

// doesTheMainJob runs the user's own cap on a wheel from the index, and on a module.
func doesTheMainJob(u *user, program, version string) {
	run := func(args ...string) string { return expect(u.t, 0, u.command(append([]string{program}, args...)...)) }
	contains(u.t, "the version", run("version"), "cap "+version+" ")
	equal(u.t, "the result", run("pypi-forge", "inflection", "--symbol", "camelize", "--execute", `{"args":["hello_world"]}`, "--approve"), "HelloWorld\n")
	equal(u.t, "the module's output", run("run", "wasm:"+modulePath, "--", "echo", "hello"), "hello\n")
	run("binders", "new", "hello", "--language", "go")
	contains(u.t, "a new binder's go.mod", inFolder(u.t, u.dir, "cat hello/go.mod"), "require "+modulePrefix+" "+version)
	contains(u.t, "the log", run("receipts", "verify"), "verified")
}

// The build has cgo if the test's environment does, as a plain go install would.
func TestGoInstallFromAGitURL(t *testing.T) {
	t.Parallel()
	repository, u := newRepository(t), newUser(t, ordinary, indexSettings()...)
	version := inFolder(t, repository, "TZ=UTC git log --abbrev=12 --date=format-local:%Y%m%d%H%M%S --format=v0.0.0-%cd-%h")
	forgetVersion(t, version)
	proxy, _, _ := strings.Cut(tool(t, "go", "env", "GOPROXY"), ",")
	inFolder(t, u.dir, "go install "+modulePrefix+"/cmd/cap@latest", "GOBIN="+u.dir, "GOPRIVATE=github.com/capbroker", "GOPROXY="+proxy, "GOSUMDB=off",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+repository+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+modulePrefix)
	doesTheMainJob(u, "./cap", version)
}

func TestAReleaseArchive(t *testing.T) {
	t.Parallel()
	repository, clone, u := newRepository(t), t.TempDir(), newUser(t, ordinary, indexSettings()...)
	release, name := ".ci/release linux/"+runtime.GOARCH, "cap_1.999.0_linux_"+runtime.GOARCH
	forgetVersion(t, "v1.999.0")
	sums := inFolder(t, repository, "git tag v1.999.0 && "+release)
	again := inFolder(t, clone, `umask 077 && git clone -q "$ORIGIN" . && `+release, "ORIGIN="+repository, "TZ=Asia/Tokyo", "GOAMD64=v3", "GOFLAGS=-tags=other")
	equal(t, "the checksums from another clone", again, sums)
	contains(t, "the refusal", inFolder(t, clone, "touch stray.go && ! "+release+" 2>&1"), "stray.go")

	unpacked := inFolder(t, u.dir, `cp "$DIST"/* . && sha256sum --quiet --check SHA256SUMS && tar -xzf *.tar.gz && LC_ALL=C ls `+name, "DIST="+repository+"/dist")
	equal(t, "the archive", unpacked, "LICENSE\nREADME.md\ncap\ncap.apparmor")
	doesTheMainJob(u, "./"+name+"/cap", "v1.999.0")
}
