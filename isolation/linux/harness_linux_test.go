package linux

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/internal/errtest"
	"github.com/capbroker/capbroker/internal/guesttest"
	"github.com/capbroker/capbroker/internal/identity"
	"github.com/capbroker/capbroker/isolation"
)

// trial is a backend and a job to adjust and then run guest commands with.
type trial struct {
	t *testing.T
	*Backend
	isolation.Job
}

func newTrial(t *testing.T) *trial {
	t.Helper()
	x := &trial{t: t, Backend: New()}
	x.Root, x.Limits = realTempDir(t), authority.Limits{TimeoutMillis: 60_000}.WithDefaults()
	x.Env = []string{"GOMAXPROCS=1"}
	x.Admit = func() error { return nil }
	must(t, os.Chmod(x.Root, 0o755))
	for _, dir := range []string{"proc", "dev", "tmp", "bin"} {
		must(t, os.Mkdir(filepath.Join(x.Root, dir), 0o755))
	}
	x.file("bin/guest", string(guesttest.Binary(t)))
	t.Cleanup(func() { must(t, x.Close()) })
	return x
}

func realTempDir(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	return dir
}

// file adds to the root, which belongs to the guest as a stored one does.
func (x *trial) file(name, content string) {
	must(x.t, os.MkdirAll(filepath.Dir(filepath.Join(x.Root, name)), 0o755))
	must(x.t, os.WriteFile(filepath.Join(x.Root, name), []byte(content), 0o755))
	uid, gid := identity.Guest()
	must(x.t, filepath.WalkDir(x.Root, func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, uid, gid) }))
}

type ran struct {
	isolation.Result
	stdout, stderr string
}

func (r ran) ok() bool { return r.Ending == isolation.Exited && r.ExitCode == 0 }

func (x *trial) try(ctx context.Context, args ...string) (ran, error) {
	var stdout, stderr bytes.Buffer
	job := x.Job
	if job.Argv == nil {
		job.Argv = append([]string{"guest"}, args...)
	}
	if job.Stderr = &stderr; job.Stdout == nil {
		job.Stdout = &stdout
	}
	result, err := x.Run(ctx, &job)
	return ran{result, stdout.String(), stderr.String()}, err
}

func (x *trial) guest(args ...string) ran {
	x.t.Helper()
	result, err := x.try(x.t.Context(), args...)
	must(x.t, err)
	return result
}

// says returns the output of a command that must succeed.
func (x *trial) says(args ...string) string {
	x.t.Helper()
	result := x.guest(args...)
	if !result.ok() {
		x.t.Fatalf("guest %v: %+v", args, result)
	}
	return strings.TrimSpace(result.stdout)
}

// refused is true if the command fails with the message, and false if it succeeds.
func (x *trial) refused(message string, args ...string) bool {
	x.t.Helper()
	result := x.guest(args...)
	if !result.ok() && !strings.Contains(result.stderr, message) {
		x.t.Fatalf("guest %v failed, but not with %q: %+v", args, message, result)
	}
	return !result.ok()
}

var must = errtest.Check

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
