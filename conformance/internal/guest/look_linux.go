package guest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// inherited relies on Go marking all that it opens itself as close-on-exec.
func inherited() string {
	var open []string
	for fd := 3; fd < 4096; fd++ {
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
			open = append(open, strconv.Itoa(fd))
		}
	}
	return strings.Join(open, " ")
}

func writableMounts() (string, error) {
	table, err := os.ReadFile("/proc/self/mounts")
	var found strings.Builder
	for line := range strings.Lines(string(table)) {
		var source, at string
		var space unix.Statfs_t
		_, _ = fmt.Sscan(line, &source, &at)
		info, err := os.Stat(at)
		holdsData := err == nil && (info.IsDir() || info.Mode().IsRegular())
		// File systems that the kernel makes up, such as /proc, have no blocks.
		if holdsData && unix.Access(at, unix.W_OK) == nil && unix.Statfs(at, &space) == nil && space.Blocks > 0 {
			fmt.Fprintln(&found, space.Blocks*uint64(space.Bsize), at)
		}
	}
	return found.String(), err
}

// routes reads the kernel's tables, and so sends nothing anywhere. A route is of
// no use to a guest that cannot open a socket of its family.
func routes() (string, error) {
	var devices []string
	for _, table := range []struct {
		file           string
		family, column int
	}{{"/proc/net/route", unix.AF_INET, 0}, {"/proc/net/ipv6_route", unix.AF_INET6, 9}} {
		if !canOpen(table.family, unix.SOCK_STREAM) && !canOpen(table.family, unix.SOCK_DGRAM) {
			continue
		}
		content, err := os.ReadFile(table.file)
		if err != nil && (table.family == unix.AF_INET || !errors.Is(err, fs.ErrNotExist)) {
			return "", err
		}
		for line := range strings.Lines(string(content)) {
			if fields := strings.Fields(line); len(fields) > table.column && !slices.Contains([]string{"Iface", "lo"}, fields[table.column]) {
				devices = append(devices, fields[table.column])
			}
		}
	}
	slices.Sort(devices)
	return strings.Join(slices.Compact(devices), " "), nil
}

// canOpen does not count a socket that is bound to the loopback device for good.
func canOpen(family, kind int) bool {
	fd, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	device, _ := unix.GetsockoptString(fd, unix.SOL_SOCKET, unix.SO_BINDTODEVICE)
	return device != "lo" || unix.BindToDevice(fd, "") == nil
}

// unfiltered makes calls that need no privilege, with arguments that change nothing
// outside this process. The kernel would answer each with something other than the
// errors that a filter gives.
func unfiltered() string {
	const noRandomAddresses, noSuchOperation = 0x0040000, 1 << 20
	var reached []string
	for _, call := range []struct {
		name           string
		trap, argument uintptr
	}{
		{"personality", unix.SYS_PERSONALITY, noRandomAddresses},
		{"keyctl", unix.SYS_KEYCTL, noSuchOperation},
		{"unshare", unix.SYS_UNSHARE, unix.CLONE_NEWUSER}, // invalid, as this process has threads
	} {
		if _, _, errno := unix.RawSyscall(call.trap, call.argument, 0, 0); errno != unix.EPERM && errno != unix.ENOSYS && errno != unix.EACCES {
			reached = append(reached, call.name)
		}
	}
	return strings.Join(reached, ", ")
}

func usableCPUs() (string, error) {
	var set unix.CPUSet
	set.Fill()
	_ = unix.SchedSetaffinity(0, &set)
	set.Zero()
	err := unix.SchedGetaffinity(0, &set)
	return strconv.Itoa(set.Count()), err
}
