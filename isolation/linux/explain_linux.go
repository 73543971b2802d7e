package linux

import (
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/internal/guest"
	"github.com/capbroker/capbroker/isolation/linux/internal/spawn"
)

// explain turns a failed set-up into its cause and the fix.
func explain(err error, job *isolation.Job) error {
	stage, _ := errors.AsType[*spawn.StageError](err)
	if stage != nil && stage.Stage == spawn.ExecStage {
		return explainExec(stage.Errno, job)
	}
	failure := fault.New(fault.Backend, "cannot make a sandbox: %w", err)
	switch {
	case sysctl("kernel/apparmor_restrict_unprivileged_userns") == "1" && !asRoot() && errors.Is(err, os.ErrPermission):
		return failure.WithHint("AppArmor withholds user namespaces: run `cap doctor --apparmor | sudo tee /etc/apparmor.d/cap && sudo apparmor_parser -r /etc/apparmor.d/cap`")
	case sysctl("kernel/unprivileged_userns_clone") == "0" && !asRoot():
		return failure.WithHint("user namespaces are off: run `sudo sysctl kernel.unprivileged_userns_clone=1`")
	case errors.Is(err, unix.ENOSPC), sysctl("user/max_user_namespaces") == "0":
		return failure.WithHint("no more namespaces are allowed: raise the user.max_*_namespaces sysctls")
	case errors.Is(err, unix.ENOSYS), errors.Is(err, unix.EPERM):
		return failure.WithHint("this needs Linux 5.12 with user namespaces; in a container, see docs/sandbox.md for the options that allow them")
	}
	return failure.WithHint("run `cap doctor`")
}

func explainExec(errno unix.Errno, job *isolation.Job) error {
	failure := guest.CannotExecute(job, errno)
	var mounted unix.Statfs_t
	if errno == unix.EACCES && unix.Statfs(job.Root, &mounted) == nil && mounted.Flags&unix.ST_NOEXEC != 0 {
		return fault.New(fault.Backend, "%w", failure).WithHint("CAP_HOME is on a noexec file system: set it to a folder on another")
	}
	return failure
}

func sysctl(name string) string {
	value, _ := os.ReadFile("/proc/sys/" + name)
	return strings.TrimSpace(string(value))
}
