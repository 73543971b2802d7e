//go:build !linux

package worker

import (
	"os"
	"syscall"
)

const descriptorFolder = "/dev/fd"

// Executable names the running program.
func Executable() (string, error) { return os.Executable() }

// Attributes detach a worker from the terminal.
func Attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
