package confine

import (
	"encoding/json"
	"errors"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/isolation/internal/landlock"
)

const subjectName = "confined-subject"

func TestMain(m *testing.M) {
	if os.Args[0] == subjectName {
		subject(os.Args[1], os.Args[2])
	}
	m.Run()
}

// attempts are harmless, and touch only the test's own folder and process.
func attempts(folder string) map[string]func() error {
	open := func(name string, flags int, mode uint32) func() error {
		return func() error { _, err := unix.Open(filepath.Join(folder, name), flags, mode); return err }
	}
	return map[string]func() error{
		"read granted":  open("ro/f", unix.O_RDONLY, 0),
		"write granted": open("rw/new", unix.O_WRONLY|unix.O_CREAT, 0o600),
		"read outside":  open("cache/f", unix.O_RDONLY, 0),
		"write outside": open("cache/new", unix.O_WRONLY|unix.O_CREAT, 0o600),
		"truncate":      open("ro/f", unix.O_RDONLY|unix.O_TRUNC, 0),
		"set-id":        open("rw/tool", unix.O_WRONLY|unix.O_CREAT, 0o4700),
		"chmod":         func() error { return unix.Chmod(filepath.Join(folder, "rw"), 0o700) },
		"socket":        func() error { _, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0); return err },
		"signal":        func() error { return unix.Kill(parent, 0) },
		"signal thread": func() error { return unix.Tgkill(parent, parent, 0) },
		"signal by I/O": func() error { _, err := unix.FcntlInt(1, unix.F_SETOWN, parent); return err },
		"new code": func() error {
			_, err := unix.Mmap(-1, 0, 4096, unix.PROT_EXEC, unix.MAP_ANON|unix.MAP_PRIVATE)
			return err
		},
		// These get past an open kernel only far enough to be told what is wrong with them.
		"exec":   func() error { return unless(unix.Exec(filepath.Join(folder, "absent"), nil, nil), unix.ENOENT) },
		"ptrace": func() error { return unless(unix.PtraceCont(parent, 0), unix.ESRCH) },
		"fork": func() error {
			_, _, errno := unix.RawSyscall(unix.SYS_CLONE, unix.CLONE_SIGHAND, 0, 0)
			return unless(errno, unix.EINVAL)
		},
	}
}

var parent = os.Getppid()

func unless(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}

// subject makes every attempt from a thread that existed before it was confined.
func subject(mode, folder string) {
	begin, allowed := make(chan bool), make(chan map[string]bool)
	go func() {
		runtime.LockOSThread()
		begin <- true
		<-begin
		results := map[string]bool{}
		for name, attempt := range attempts(folder) {
			results[name] = attempt() == nil
		}
		allowed <- results
	}()
	<-begin
	runtime.LockOSThread()
	var applied Applied
	switch mode {
	case "bare":
		applied = Process(nil)
	case "granted thread by thread":
		threadSyncLandlock = math.MaxInt
		fallthrough
	case "granted":
		applied = Process([]authority.Mount{{Host: folder + "/ro"}, {Host: folder + "/rw", Writable: true}, {Host: folder + "/swapped"}, {Host: folder + "/removed"}})
	case "doomed":
		KillAfter(10 * time.Millisecond)
		time.Sleep(time.Minute)
	}
	if applied.NoNewPrivileges != "" || applied.Syscalls != "" {
		log.Fatal(applied)
	}
	begin <- true
	results := <-allowed
	results["no Landlock"] = applied.Files != ""
	_ = json.NewEncoder(os.Stdout).Encode(results)
	syscall.Exit(0)
}

func runSubject(t *testing.T, mode string) ([]byte, error) {
	t.Helper()
	folder := t.TempDir()
	for _, name := range []string{"ro", "rw", "cache"} {
		if err := errors.Join(os.Mkdir(filepath.Join(folder, name), 0o700), os.WriteFile(filepath.Join(folder, name, "f"), nil, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("cache", filepath.Join(folder, "swapped")); err != nil {
		t.Fatal(err)
	}
	return (&exec.Cmd{Path: "/proc/self/exe", Args: []string{subjectName, mode, folder}, Stderr: os.Stderr}).Output()
}

func TestOnlyGrantsStayReachable(t *testing.T) {
	for _, mode := range []string{"unconfined", "bare", "granted", "granted thread by thread"} {
		var allowed map[string]bool
		output, err := runSubject(t, mode)
		if err := errors.Join(err, json.Unmarshal(output, &allowed)); err != nil {
			t.Fatalf("%s: %v", mode, err)
		}
		for name := range attempts("") {
			want := mode == "unconfined"
			switch name {
			case "read granted", "write granted":
				want = mode != "bare"
			case "read outside", "write outside", "truncate":
				// Where the kernel cannot hold these, Applied has to say so.
				want = want || allowed["no Landlock"]
			}
			if allowed[name] != want {
				t.Errorf("%s: %s is allowed: %v, want %v", mode, name, allowed[name], want)
			}
		}
		if allowed["no Landlock"] && landlock.Version() >= oldestLandlock {
			t.Errorf("%s: the kernel has Landlock, and it was not applied", mode)
		}
	}
}

func TestKillAfter(t *testing.T) {
	_, err := runSubject(t, "doomed")
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
		t.Errorf("got %v", err)
	}
}
