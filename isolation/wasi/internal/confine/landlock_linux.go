package confine

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
	"kernel.org/pub/linux/libs/security/libcap/psx"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/isolation/internal/landlock"
)

const (
	// Older versions of Landlock cannot forbid truncation, or allow a rename between folders.
	oldestLandlock = 3

	everyRight = unix.LANDLOCK_ACCESS_FS_TRUNCATE<<1 - 1
	fileRights = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	readRights = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	editRights = fileRights | readRights | unix.LANDLOCK_ACCESS_FS_REFER |
		unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SYM
)

// From this version on, one call restricts every thread.
var threadSyncLandlock = 8

func restrictFiles(mounts []authority.Mount) error {
	version := landlock.Version()
	if version < oldestLandlock {
		return fmt.Errorf("the kernel has no Landlock of version %d or later", oldestLandlock)
	}
	ruleset, err := landlock.NewRuleset(everyRight)
	if err != nil {
		return err
	}
	defer ruleset.Close()
	for _, mount := range mounts {
		if err := allow(ruleset, mount); err != nil {
			return err
		}
	}
	if version < threadSyncLandlock {
		return restrictEachThread(ruleset)
	}
	return ruleset.Restrict(unix.LANDLOCK_RESTRICT_SELF_TSYNC)
}

func restrictEachThread(ruleset landlock.Ruleset) error {
	_, _, errno := syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1, 0)
	if errno == unix.ENOTSUP {
		// With cgo, Go does not know every thread. psx finds them in /proc, and goes
		// on looking after it has restricted the first.
		threads, err := os.Open(fmt.Sprintf("/proc/%d/task", os.Getpid()))
		if err != nil {
			return err
		}
		defer threads.Close() // while it is open, /proc keeps the inode that the rule names
		if err := ruleset.Allow(int(threads.Fd()), unix.LANDLOCK_ACCESS_FS_READ_DIR); err != nil {
			return err
		}
		_, _, errno = psx.Syscall6(unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0, 0)
	}
	if errno == 0 {
		_, _, errno = psx.Syscall3(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(ruleset), 0, 0)
	}
	if errno != 0 {
		return os.NewSyscallError("landlock_restrict_self on every thread", errno)
	}
	return nil
}

func allow(ruleset landlock.Ruleset, mount authority.Mount) error {
	fd, err := unix.Openat2(unix.AT_FDCWD, mount.Host, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if errors.Is(err, unix.ELOOP) || errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) {
		return nil // a grant that has been swapped or removed gets no rule, and the wall still goes up
	} else if err != nil {
		return err
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	rights := uint64(readRights)
	if mount.Writable {
		rights = editRights
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= fileRights
	}
	return ruleset.Allow(fd, rights)
}
