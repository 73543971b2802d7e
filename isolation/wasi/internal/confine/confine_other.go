//go:build !linux

package confine

import (
	"errors"
	"time"

	"github.com/capbroker/capbroker/authority"
)

// Process has nothing to apply on this system.
func Process([]authority.Mount) Applied {
	err := errors.New("only Linux offers it")
	return Applied{NoNewPrivileges: err, Syscalls: err, Files: err}
}

// KillAfter has nothing to apply on this system.
func KillAfter(time.Duration) {}
