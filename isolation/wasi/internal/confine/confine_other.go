//go:build !linux

package confine

import (
	"time"

	"github.com/capbroker/capbroker/authority"
)

// Process has nothing to apply on this system.
func Process([]authority.Mount) Applied {
	const reason = "only Linux offers it"
	return Applied{NoNewPrivileges: reason, Syscalls: reason, Files: reason}
}

// KillAfter has nothing to apply on this system.
func KillAfter(time.Duration) {}
