package landlock

import (
	"errors"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Version is -1 if the kernel has no Landlock.
func Version() int {
	version, _, _ := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return int(version)
}

// Ruleset is a descriptor.
type Ruleset uintptr

// NewRuleset denies these rights wherever no rule allows them.
func NewRuleset(handled uint64) (Ruleset, error) {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: handled}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	return Ruleset(fd), failed("landlock_create_ruleset", errno)
}

// Allow adds a rule for an open file or folder.
func (r Ruleset) Allow(fd int, rights uint64) error {
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(r), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	return failed("landlock_add_rule", errno)
}

// Restrict binds the calling thread, which must have no_new_privs, and its children.
func (r Ruleset) Restrict(flags uintptr) error {
	_, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(r), flags, 0)
	return failed("landlock_restrict_self", errno)
}

// Close does not lift a restriction.
func (r Ruleset) Close() { _ = unix.Close(int(r)) }

// Raise puts the fence around the calling thread.
func (f *Fence) Raise() error {
	ruleset, err := NewRuleset(f.Handled)
	if err != nil {
		return err
	}
	defer ruleset.Close()
	for path, rights := range f.Allowed {
		fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err == nil {
			err = errors.Join(ruleset.Allow(fd, rights), unix.Close(fd))
		}
		// What cannot be reached needs no rule.
		if err != nil && !errors.Is(err, unix.EACCES) {
			return err
		}
	}
	return ruleset.Restrict(0)
}

func failed(call string, errno unix.Errno) error {
	if errno != 0 {
		return os.NewSyscallError(call, errno)
	}
	return nil
}
