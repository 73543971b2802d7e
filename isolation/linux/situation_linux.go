package linux

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// Situation covers what decides whether this process may make a sandbox, and its cgroups.
func (b *Backend) Situation() string {
	namespace, _ := os.Readlink("/proc/self/ns/user")
	filtered, _ := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0)
	return fmt.Sprint(os.Geteuid(), namespace, filtered, b.cgroups(), []string{
		sysctl("kernel/random/boot_id"), sysctl("user/max_user_namespaces"),
		sysctl("kernel/unprivileged_userns_clone"), sysctl("kernel/apparmor_restrict_unprivileged_userns"),
	})
}
