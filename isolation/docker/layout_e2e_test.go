//go:build e2e

package docker_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	api "github.com/docker/docker/api/types/container"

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

// The swap comes at the last moment: after every check, as the container is asked for.
func TestANestedGrantThatIsSwappedForALinkRunsNothing(t *testing.T) {
	t.Parallel()
	home := rig.TempDir(t)
	for _, swap := range []struct{ name, target string }{{"", ""}, {"inner", "other"}, {"point", "/.cap"}} {
		job, outer := shellJob(t, "test -e /data/point/init"), t.TempDir()
		must := func(errs ...error) {
			if err := errors.Join(errs...); err != nil {
				t.Fatal(err)
			}
		}
		for _, name := range []string{"inner", "other", "point"} {
			must(os.Mkdir(filepath.Join(outer, name), 0o755),
				os.WriteFile(filepath.Join(outer, name, "init"), []byte("#!/busybox sh\necho >/data/ran\n"), 0o755))
		}
		must(os.Chmod(outer, 0o777))
		job.Mounts = []authority.Mount{{Host: outer, Guest: "/data", Writable: true}, {Host: outer + "/inner", Guest: "/data/point"}}
		admitted := false
		job.Admit = func() error { admitted = true; return nil }
		var once sync.Once
		result, err := newBackend(t, docker.Options{Home: home}, func(*api.Config, *api.HostConfig) {
			if at := filepath.Join(outer, swap.name); swap.name != "" {
				once.Do(func() { must(os.Rename(at, at+".old"), os.Symlink(swap.target, at)) })
			}
		}).Run(t.Context(), job)
		_, absent := os.Stat(filepath.Join(outer, "ran"))
		if intact := swap.name == ""; absent == nil || admitted != intact || (err == nil) != intact || result.ExitCode != 0 {
			t.Errorf("with %+v: a stand-in ran: %t; admitted: %t; status %d, %v", swap, absent == nil, admitted, result.ExitCode, err)
		}
	}
}

func TestAReadOnlyGrantsPipeTakesNoWrite(t *testing.T) {
	t.Parallel()
	granted, writable := t.TempDir(), t.TempDir()
	err := errors.Join(os.Chmod(granted, 0o755), os.Chmod(writable, 0o777), syscall.Mkfifo(granted+"/pipe", 0), os.Chmod(granted+"/pipe", 0o666))
	pipe, openErr := os.OpenFile(granted+"/pipe", os.O_RDWR, 0)
	if err := errors.Join(err, openErr); err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	job := shellJob(t, `set -e; for at in /rw/new /tmp/new /dev/shm/new /dev/null /dev/stdout; do echo >$at; done
		mkdir /tmp/folder; ln /tmp/new /tmp/folder; echo >/ro/pipe || exit 7`)
	job.Mounts = []authority.Mount{{Host: granted, Guest: "/ro"}, {Host: writable, Guest: "/rw", Writable: true}}
	result, err := newBackend(t, docker.Options{Home: rig.TempDir(t)}, nil).Run(t.Context(), job)
	said := result.Controls[observe.Filesystem].Mechanism
	t.Log(said)
	if want := map[bool]int{true: 7}[strings.Contains(said, "Landlock")]; err != nil || result.ExitCode != want {
		t.Errorf("with %s: status %d, %v", said, result.ExitCode, err)
	}
}
