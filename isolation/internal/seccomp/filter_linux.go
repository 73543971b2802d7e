package seccomp

import (
	"maps"
	"slices"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Offsets in the kernel's struct seccomp_data. Both architectures are little-endian.
const (
	numberOffset = 0
	archOffset   = 4
	argsOffset   = 16
)

// verdict is the code that decides one system call.
type verdict []bpf.Instruction

func allow() bpf.Instruction { return bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW} }

func refuse(errno unix.Errno) bpf.Instruction {
	return bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(errno)}
}

func loadArg(position uint32) bpf.Instruction {
	return bpf.LoadAbsolute{Off: argsOffset + 8*position, Size: 4}
}

func unlessBits(position, bits uint32) verdict {
	return verdict{loadArg(position), bpf.JumpIf{Cond: bpf.JumpBitsSet, Val: bits, SkipTrue: 1}, allow(), refuse(unix.EPERM)}
}

func onlyIf(position uint32, errno unix.Errno, values ...uint32) verdict {
	code := verdict{loadArg(position)}
	for i, value := range values {
		code = append(code, bpf.JumpIf{Cond: bpf.JumpEqual, Val: value, SkipTrue: uint8(len(values) - i)})
	}
	return append(code, refuse(errno), allow())
}

// Options narrow the allow-list.
type Options struct {
	// PinnedToCPUs keeps the guest from changing its affinity.
	PinnedToCPUs bool
	// NoUnixSockets leaves it only connected pairs, which cannot be aimed at a file.
	NoUnixSockets bool
	// SharesUser keeps it from starving an init that has the same uid.
	SharesUser bool
	// NoIPSockets is for a network namespace that has a route.
	NoIPSockets bool
	// AskForTCP, with NoIPSockets, passes each request for an IPv4 TCP socket to the
	// filter's listener.
	AskForTCP bool
}

// verdicts decides the listed calls. The rest answer ENOSYS, on which libraries
// fall back, as glibc does from clone3, whose flags a filter cannot read.
func verdicts(options Options) map[uint32]verdict {
	const newNamespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
		unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP
	table := make(map[uint32]verdict, 300)
	allowed := verdict{allow()}
	for _, number := range alwaysAllowed() {
		table[number] = allowed
	}
	table[unix.SYS_CLONE] = unlessBits(0, newNamespaces)
	table[unix.SYS_UNSHARE] = unlessBits(0, newNamespaces|unix.CLONE_NEWTIME)
	table[unix.SYS_SOCKETPAIR] = onlyIf(0, unix.EAFNOSUPPORT, unix.AF_UNIX)
	table[unix.SYS_SOCKET] = sockets(options)
	if options.NoUnixSockets {
		// SOCK_DGRAM and SOCK_RAW, which can send to any address, are the types with this bit.
		refuseDatagrams := verdict{loadArg(1), bpf.JumpIf{Cond: bpf.JumpBitsSet, Val: unix.SOCK_DGRAM, SkipFalse: 1}, refuse(unix.EAFNOSUPPORT)}
		table[unix.SYS_SOCKETPAIR] = append(refuseDatagrams, table[unix.SYS_SOCKETPAIR]...)
	}

	// A set-id file in a writable grant would run as the caller, on the host.
	modeArgs := archModeArgs()
	maps.Copy(modeArgs, map[uint32]uint32{
		unix.SYS_FCHMOD: 1, unix.SYS_FCHMODAT: 2, unix.SYS_FCHMODAT2: 2, unix.SYS_MKNODAT: 2, unix.SYS_OPENAT: 3,
	})
	for number, position := range modeArgs {
		table[number] = unlessBits(position, unix.S_ISUID|unix.S_ISGID)
	}
	// Extended attributes can hold ACLs and file capabilities. Programs expect
	// that some file systems have none.
	for _, number := range []uint32{
		unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR,
		unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR,
	} {
		table[number] = verdict{refuse(unix.ENOTSUP)}
	}
	if !options.PinnedToCPUs {
		table[unix.SYS_SCHED_SETAFFINITY] = allowed
	}
	if options.SharesUser {
		// Process 0 is the caller.
		for _, number := range []uint32{unix.SYS_PRLIMIT64, unix.SYS_SCHED_SETSCHEDULER, unix.SYS_SCHED_SETPARAM} {
			table[number] = onlyIf(0, unix.EPERM, 0)
		}
		table[unix.SYS_SETPRIORITY] = slices.Concat(
			verdict{loadArg(0), bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.PRIO_PROCESS, SkipTrue: 1}, refuse(unix.EPERM)},
			onlyIf(1, unix.EPERM, 0))
	}
	return table
}

// sockets lists families, since some, such as AF_VSOCK, are not confined by a
// network namespace.
func sockets(options Options) verdict {
	families := []uint32{unix.AF_NETLINK}
	if !options.NoUnixSockets {
		families = append(families, unix.AF_UNIX)
	}
	if !options.NoIPSockets {
		families = append(families, unix.AF_INET, unix.AF_INET6)
	}
	listed := onlyIf(0, unix.EAFNOSUPPORT, families...)
	if !options.AskForTCP {
		return listed
	}
	return append(verdict{
		loadArg(1),
		bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: ^uint32(unix.SOCK_NONBLOCK | unix.SOCK_CLOEXEC)},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.SOCK_STREAM, SkipFalse: 3},
		loadArg(0),
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.AF_INET, SkipFalse: 1},
		bpf.RetConstant{Val: unix.SECCOMP_RET_USER_NOTIF},
	}, listed...)
}

// span is a run of call numbers with one verdict. It ends where the next begins.
type span struct {
	first uint32
	code  verdict
}

func spans(table map[uint32]verdict) []span {
	var all []span
	unlisted := verdict{refuse(unix.ENOSYS)}
	for number := range slices.Max(slices.Collect(maps.Keys(table))) + 2 {
		code, listed := table[number]
		if !listed {
			code = unlisted
		}
		if len(all) == 0 || !slices.Equal(all[len(all)-1].code, code) {
			all = append(all, span{number, code})
		}
	}
	return all
}

// search is a binary search of the spans. The kernel compiles a filter and
// dry-runs it for every call number at each install, so its size and depth are
// paid on every run.
func search(spans []span) []bpf.Instruction {
	if len(spans) == 1 {
		return spans[0].code
	}
	middle := len(spans) / 2
	low, high := search(spans[:middle]), search(spans[middle:])
	if len(low) > 255 {
		panic("seccomp: the allow-list has outgrown a conditional jump")
	}
	branch := bpf.JumpIf{Cond: bpf.JumpGreaterOrEqual, Val: spans[middle].first, SkipTrue: uint8(len(low))}
	return slices.Concat([]bpf.Instruction{branch}, low, high)
}

func program(options Options) []bpf.Instruction {
	return append([]bpf.Instruction{
		bpf.LoadAbsolute{Off: archOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: auditArch, SkipTrue: 1},
		bpf.RetConstant{Val: unix.SECCOMP_RET_KILL_PROCESS},
		bpf.LoadAbsolute{Off: numberOffset, Size: 4},
	}, search(spans(verdicts(options)))...)
}

// Filter returns the allow-list.
func Filter(options Options) (*unix.SockFprog, error) {
	raw, err := bpf.Assemble(program(options))
	if err != nil {
		return nil, err
	}
	filter := make([]unix.SockFilter, len(raw))
	for i, r := range raw {
		filter[i] = unix.SockFilter{Code: r.Op, Jt: r.Jt, Jf: r.Jf, K: r.K}
	}
	return &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}, nil
}
