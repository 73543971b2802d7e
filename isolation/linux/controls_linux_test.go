package linux

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/isolation"
)

// These are what this backend promises beyond the conformance suite.

func callRefused(message string, words ...any) func(*trial) bool {
	return func(x *trial) bool {
		return x.refused(message, append([]string{"syscall"}, strings.Fields(fmt.Sprintln(words...))...)...)
	}
}

func TestUsersAndCgroupsHaveNamespacesToo(t *testing.T) {
	x := newTrial(t)
	for _, link := range []string{"/proc/self/ns/user", "/proc/self/ns/cgroup"} {
		ours, err := os.Readlink(link)
		must(t, err)
		equal(t, link+" is the host's", x.says("readlink", link) == ours, false)
	}
}

func TestNoSetIDFiles(t *testing.T) {
	x := newTrial(t)
	equal(t, "refused", x.refused("not permitted", "chmod", "/tmp", "0o4755"), true)
	x.Omit(FilterStage)
	equal(t, "refused with the filter off", x.refused("not permitted", "chmod", "/tmp", "0o4755"), false)
}

func TestInitIsOutOfReach(t *testing.T) {
	x := newTrial(t)
	// Init shares the broker's memory.
	for _, file := range []string{"mem", "environ", "cmdline", "maps", "status", "root/bin/guest"} {
		if x.guest("read", "/proc/1/"+file).ok() {
			t.Errorf("the guest read /proc/1/%s", file)
		}
	}
	for _, call := range []int{unix.SYS_PTRACE, unix.SYS_PROCESS_VM_READV, unix.SYS_PROCESS_VM_WRITEV, unix.SYS_PIDFD_GETFD} {
		if !callRefused(unix.ENOSYS.Error(), call)(x) {
			t.Errorf("system call %d is allowed", call)
		}
	}
	for _, signal := range []unix.Signal{unix.SIGKILL, unix.SIGSTOP, unix.SIGSEGV, unix.SIGURG} {
		result := x.guest("syscall", fmt.Sprint(unix.SYS_KILL), "1", fmt.Sprint(int(signal)))
		equal(t, "the ending after signalling init", result.Ending, isolation.Exited)
	}
}

func TestFilterAnswers(t *testing.T) {
	x := newTrial(t)
	for name, holds := range map[string]func(*trial) bool{
		"clone3 is absent, so glibc falls back": callRefused(unix.ENOSYS.Error(), unix.SYS_CLONE3),
		"no new user namespace":                 callRefused("not permitted", unix.SYS_UNSHARE, unix.CLONE_NEWUSER),
		"no socket to the hypervisor":           callRefused("not supported", unix.SYS_SOCKET, unix.AF_VSOCK, unix.SOCK_STREAM),
		"an unlisted call":                      callRefused(unix.ENOSYS.Error(), unix.SYS_PERSONALITY, 0xffffffff),
		"no io_uring":                           callRefused(unix.ENOSYS.Error(), unix.SYS_IO_URING_SETUP),
		"no keyring":                            callRefused(unix.ENOSYS.Error(), unix.SYS_KEYCTL),
	} {
		if !holds(x) {
			t.Error(name)
		}
	}
}
