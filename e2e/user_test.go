//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/internal/shareddata"
	"github.com/capbroker/capbroker/receipts"
)

// The accounts that run cap. The second is made by .ci/install.
const (
	root     = "root"
	ordinary = "captest"
)

// user runs cap under an account, in a new folder and with a new CAP_HOME.
type user struct {
	t                  *testing.T
	account, dir, home string
	env                []string
}

func newUser(t *testing.T, account string, env ...string) *user {
	t.Helper()
	dir, err := os.MkdirTemp(scratch, account) //nolint:usetesting // only root can enter t.TempDir
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	u := &user{t: t, account: account, dir: dir, home: filepath.Join(dir, "cap-home")}
	u.env = append([]string{"PATH=/usr/bin:/bin", "HOME=" + dir, "CAP_HOME=" + u.home, localTrust(t), "DOCKER_HOST=unix://" + dir + "/absent.sock"}, env...)
	tool(t, "chown", account+":", dir)
	return u
}

// localTrust keeps a signed package from leading to Sigstore's public trust root.
func localTrust(t *testing.T) string {
	return "CAP_TRUSTED_ROOT=" + shareddata.Path(t, "sigstore/trusted_root.json")
}

func asEachAccount(t *testing.T, test func(t *testing.T, account string)) {
	for _, account := range []string{root, ordinary} {
		t.Run(account, func(t *testing.T) { test(t, account) })
	}
}

func (u *user) command(argv ...string) *exec.Cmd {
	become := []string{"--reuid", u.account, "--regid", u.account, "--clear-groups"}
	cmd := exec.CommandContext(u.t.Context(), "setpriv", slices.Concat(become, argv)...)
	cmd.Dir, cmd.Env = u.dir, u.env
	return cmd
}

// cap requires an exit status, and returns stdout.
func (u *user) cap(status int, args ...string) string {
	u.t.Helper()
	return expect(u.t, status, u.command(append([]string{capPath}, args...)...))
}

func expect(t *testing.T, status int, cmd *exec.Cmd) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		t.Fatalf("%s: %v, want exit status %d\n%.2000s%.2000s", cmd, err, status, &stdout, &stderr)
	}
	return stdout.String()
}

// document is what `cap run --output json` prints.
type document struct {
	State, Stdout string
	Output        json.RawMessage
	Receipt       receipts.Receipt
	Error         struct{ Code, Message, Hint string }
}

func (u *user) run(status int, args ...string) document {
	u.t.Helper()
	return query[document](u, status, append([]string{"run"}, args...)...)
}

// query runs cap with JSON output, and decodes that.
func query[T any](u *user, status int, args ...string) T {
	u.t.Helper()
	return decode[T](u.t, u.cap(status, append([]string{"--output", "json"}, args...)...))
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %.2000q", err, text)
	}
	return value
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %#v, want %#v", what, got, want)
	}
}

func contains(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s lacks %q:\n%s", what, want, got)
	}
}
