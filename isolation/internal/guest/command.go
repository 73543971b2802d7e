package guest

import (
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/workload"
)

// What every guest is given.
const (
	Hostname      = "cap"
	MostOpenFiles = 16384
	defaultPath   = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

// Command is what to execute: the first of Paths that can be.
type Command struct {
	Paths, Argv, Env []string
}

// CommandOf completes the job's environment, and searches its PATH.
func CommandOf(job *isolation.Job) Command {
	c := Command{Argv: job.Argv, Env: withDefault(withDefault(job.Env, "PATH", defaultPath), "HOME", "/tmp")}
	name := program(job)
	if strings.Contains(name, "/") || name == "" {
		c.Paths = []string{name}
		return c
	}
	search, _ := lookup(c.Env, "PATH")
	for dir := range strings.SplitSeq(search, ":") {
		c.Paths = append(c.Paths, path.Join(dir, name))
	}
	return c
}

// CannotExecute explains the kernel's refusal of the job's command.
func CannotExecute(job *isolation.Job, errno syscall.Errno) error {
	failure := fault.New(fault.NoSuchSymbol, "cannot execute %q: %w", program(job), errno)
	switch errno {
	case syscall.E2BIG:
		return fault.New(fault.TooLarge, "%w", failure).WithHint("pass large data on stdin or with --mount")
	case syscall.ENOEXEC:
		return failure.WithHint("it is a script with no #! line, or a program for another machine")
	}
	return failure.WithHint("name an executable that is in the image, with its interpreter")
}

// CheckPlatform refuses a workload that a machine of that GOARCH cannot run.
func CheckPlatform(w workload.Workload, arch string) error {
	if w.Platform == "" || strings.HasPrefix(w.Platform+"/", "linux/"+arch+"/") {
		return nil
	}
	return fault.New(fault.Unsupported, "this is linux/%s, which cannot run %s", arch, w.Platform).
		WithHint("give --platform linux/%s, or run it on such a machine", arch)
}

func lookup(env []string, name string) (string, bool) {
	for _, pair := range env {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

func withDefault(env []string, name, value string) []string {
	if _, set := lookup(env, name); set {
		return env
	}
	return append(slices.Clip(env), name+"="+value)
}

func program(job *isolation.Job) string {
	if len(job.Argv) == 0 {
		return ""
	}
	return job.Argv[0]
}
