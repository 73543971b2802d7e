package worker

import "syscall"

const descriptorFolder = "/proc/self/fd"

// Executable names the running program, even if its file has been replaced.
func Executable() (string, error) { return "/proc/self/exe", nil }

// Attributes detach a worker from the terminal, and have the kernel kill it
// when the thread that started it ends.
func Attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}
