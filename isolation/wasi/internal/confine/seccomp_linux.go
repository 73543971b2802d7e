package confine

import (
	"errors"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/authority"
)

// narrowed allows a call when the masked low half of one argument has a value.
type narrowed struct{ call, argument, mask, value uint32 }

func allowList(mounts []authority.Mount) (calls []uint32, narrow []narrowed) {
	const newNamespace = unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP
	calls = []uint32{
		unix.SYS_READ, unix.SYS_WRITE, unix.SYS_FUTEX, unix.SYS_PPOLL, sysPoll, unix.SYS_NANOSLEEP,
		unix.SYS_CLOSE, unix.SYS_FSTAT, unix.SYS_LSEEK, unix.SYS_GETRANDOM, unix.SYS_CLOCK_GETTIME,
		unix.SYS_EPOLL_CREATE1, unix.SYS_EPOLL_CTL, unix.SYS_EPOLL_PWAIT, unix.SYS_EVENTFD2,
		unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGRETURN, unix.SYS_SIGALTSTACK,
		unix.SYS_MUNMAP, unix.SYS_SCHED_YIELD, unix.SYS_GETPID, unix.SYS_GETPPID, unix.SYS_GETTID, unix.SYS_RESTART_SYSCALL,
		unix.SYS_EXIT, unix.SYS_EXIT_GROUP,
		unix.SYS_RSEQ, unix.SYS_SET_ROBUST_LIST, // the C library's threads, in a program built with cgo
	}
	narrow = []narrowed{
		{unix.SYS_MMAP, 2, unix.PROT_EXEC, 0},
		{unix.SYS_MPROTECT, 2, unix.PROT_EXEC, 0},
		{unix.SYS_MADVISE, 2, ^uint32(31), 0}, // root's higher advice poisons physical pages
		{unix.SYS_CLONE, 0, unix.CLONE_THREAD | newNamespace, unix.CLONE_THREAD},
		{unix.SYS_TGKILL, 0, ^uint32(0), uint32(os.Getpid())},
		// Other commands would let a pipe signal another process.
		{unix.SYS_FCNTL, 1, ^uint32(0), unix.F_GETFL},
		{unix.SYS_FCNTL, 1, ^uint32(0), unix.F_SETFL},
	}
	if len(mounts) > 0 {
		calls = append(calls, unix.SYS_NEWFSTATAT, unix.SYS_READLINKAT, unix.SYS_GETDENTS64, unix.SYS_PREAD64, unix.SYS_FSYNC)
		narrow = append(narrow, narrowed{unix.SYS_OPENAT, 3, unix.S_ISUID | unix.S_ISGID, 0})
	}
	if (authority.Grants{Mounts: mounts}).ChangesWorld() {
		calls = append(calls, unix.SYS_PWRITE64, unix.SYS_FTRUNCATE, unix.SYS_MKDIRAT, unix.SYS_UNLINKAT,
			unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_LINKAT, unix.SYS_SYMLINKAT, unix.SYS_UTIMENSAT)
	}
	return calls, narrow
}

// assemble is written out because the seccomp libraries build tables of every
// system call at start-up, which takes longer than a whole small run.
func assemble(calls []uint32, narrow []narrowed) []unix.SockFilter {
	const callOffset, archOffset, argumentsOffset = 0, 4, 16
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	ifEqual := func(value uint32, skip, otherwise int) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jt: uint8(skip), Jf: uint8(otherwise)}
	}
	allow := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}
	// ENOSYS makes the C library fall back from clone3, whose flags a filter cannot see.
	deny := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)}

	const narrowedLength = 5
	program := []unix.SockFilter{load(archOffset), ifEqual(auditArch, 1, 0), deny, load(callOffset)}
	denyAt := len(program) + len(calls) + narrowedLength*len(narrow)
	for _, call := range calls {
		program = append(program, ifEqual(call, denyAt-len(program), 0))
	}
	for _, rule := range narrow {
		program = append(program, ifEqual(rule.call, 0, narrowedLength-1), load(argumentsOffset+8*rule.argument),
			unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: rule.mask})
		program = append(program, ifEqual(rule.value, denyAt-len(program), 0), load(callOffset))
	}
	return append(program, deny, allow)
}

func restrictSyscalls(mounts []authority.Mount) error {
	filter := assemble(allowList(mounts))
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	unsynced, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&program)))
	switch {
	case errno != 0:
		return os.NewSyscallError("seccomp", errno)
	case unsynced != 0:
		return errors.New("seccomp: a thread could not take the filter")
	}
	return nil
}
