//go:build e2e

package docker_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/docker"
	"github.com/capbroker/capbroker/observe"
)

func TestAGrantCannotStandInForTheInit(t *testing.T) {
	t.Parallel()
	backend := newBackend(t, docker.Options{Home: rig.TempDir(t)}, nil)
	for at, link := range map[string]string{"/.cap": "unused", "/data": "data", "/tmp": "tmp"} {
		job, granted := shellJob(t, "true"), t.TempDir()
		job.Mounts = []authority.Mount{{Host: granted, Guest: at, Writable: true}}
		job.Admit = func() error { return errors.New("not admitted") }
		err := errors.Join(os.Chmod(granted, 0o777), os.Symlink("/.cap", filepath.Join(job.Root, link)),
			os.WriteFile(filepath.Join(granted, "init"), []byte("#!/busybox sh\necho >/.cap/ran\n"), 0o755))
		if err != nil {
			t.Fatal(err)
		}
		_, err = backend.Run(t.Context(), job)
		if _, absent := os.Stat(filepath.Join(granted, "ran")); absent == nil {
			t.Errorf("a program that was mounted at %s ran without admission (%v)", at, err)
		}
	}
}

// Images that boot systemd declare such a volume.
func TestAVolumeCannotStandInForTheCgroups(t *testing.T) {
	t.Parallel()
	job := shellJob(t, "echo oom_kill 1 >/sys/fs/cgroup/memory.events; true")
	job.Workload.Volumes = []string{"/sys/fs/cgroup"}
	result, err := newBackend(t, docker.Options{Home: rig.TempDir(t)}, nil).Run(t.Context(), job)
	if err != nil || result.Ending != isolation.Exited || !result.Controls[observe.Memory].Enforced {
		t.Errorf("got %s, %+v, %v", result.Ending, result.Controls[observe.Memory], err)
	}
}

func TestAFileThatTheEngineWouldDropIsRefused(t *testing.T) {
	t.Parallel()
	job := shellJob(t, "test -e /.wh.notes")
	if err := os.WriteFile(filepath.Join(job.Root, ".wh.notes"), []byte("text"), 0o644); err != nil {
		t.Fatal(err)
	}
	if result, err := newBackend(t, docker.Options{Home: rig.TempDir(t)}, nil).Run(t.Context(), job); !fault.Is(err, fault.Unsupported) {
		t.Errorf("got status %d, %v", result.ExitCode, err)
	}
}
