package seccomp

import (
	"encoding/binary"
	"slices"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

func decide(t *testing.T, options Options, arch, number uint32, args ...uint32) uint32 {
	t.Helper()
	// The interpreter reads packets, which are big-endian.
	data := make([]byte, 64)
	binary.BigEndian.PutUint32(data[numberOffset:], number)
	binary.BigEndian.PutUint32(data[archOffset:], arch)
	for i, arg := range args {
		binary.BigEndian.PutUint32(data[argsOffset+8*i:], arg)
	}
	machine, err := bpf.NewVM(program(options))
	if err != nil {
		t.Fatal(err)
	}
	answer, err := machine.Run(data)
	if err != nil {
		t.Fatal(err)
	}
	return uint32(answer)
}

func TestSearchAgreesWithTheList(t *testing.T) {
	const x32Bit = 0x40000000
	listed, allowed := verdicts(Options{}), alwaysAllowed()
	numbers := []uint32{x32Bit, x32Bit | unix.SYS_READ, 1<<32 - 1}
	for number := range uint32(600) {
		numbers = append(numbers, number)
	}
	for _, number := range numbers {
		answer := decide(t, Options{}, auditArch, number)
		if slices.Contains(allowed, number) && answer != unix.SECCOMP_RET_ALLOW ||
			listed[number] == nil && answer != unix.SECCOMP_RET_ERRNO|uint32(unix.ENOSYS) {
			t.Errorf("call %d gets %#x", number, answer)
		}
	}
	if answer := decide(t, Options{}, unix.AUDIT_ARCH_I386, unix.SYS_READ); answer != unix.SECCOMP_RET_KILL_PROCESS {
		t.Errorf("a call of another architecture gets %#x", answer)
	}
}

func TestArgumentsDecide(t *testing.T) {
	for _, c := range []struct {
		number    uint32
		good, bad []uint32
		options   Options
	}{
		{unix.SYS_CLONE, []uint32{unix.CLONE_VM | unix.CLONE_THREAD}, []uint32{unix.CLONE_NEWUSER}, Options{}},
		{unix.SYS_SOCKET, []uint32{unix.AF_UNIX}, []uint32{unix.AF_VSOCK}, Options{}},
		{unix.SYS_SOCKET, []uint32{unix.AF_NETLINK}, []uint32{unix.AF_ALG}, Options{}},
		{unix.SYS_OPENAT, []uint32{0, 0, unix.O_CREAT, 0o755}, []uint32{0, 0, unix.O_CREAT, 0o4755}, Options{}},
		{unix.SYS_FCHMOD, []uint32{3, 0o1777}, []uint32{3, 0o2755}, Options{}},
		{unix.SYS_SOCKET, []uint32{unix.AF_INET}, []uint32{unix.AF_UNIX}, Options{NoUnixSockets: true}},
		{unix.SYS_SOCKETPAIR, []uint32{unix.AF_UNIX, unix.SOCK_SEQPACKET}, []uint32{unix.AF_UNIX, unix.SOCK_RAW}, Options{NoUnixSockets: true, PinnedToCPUs: true}},
		{unix.SYS_SOCKET, []uint32{unix.AF_UNIX}, []uint32{unix.AF_INET6}, Options{NoIPSockets: true}},
		{unix.SYS_SOCKET, []uint32{unix.AF_UNIX, unix.SOCK_STREAM}, []uint32{unix.AF_INET, unix.SOCK_DGRAM}, Options{NoIPSockets: true, AskForTCP: true}},
		{unix.SYS_PRLIMIT64, []uint32{0}, []uint32{1}, Options{SharesUser: true}},
		{unix.SYS_SETPRIORITY, []uint32{unix.PRIO_PROCESS, 0}, []uint32{unix.PRIO_PROCESS, 1}, Options{SharesUser: true}},
		{unix.SYS_SETPRIORITY, []uint32{unix.PRIO_PROCESS, 0}, []uint32{unix.PRIO_USER, 0}, Options{SharesUser: true}},
	} {
		if decide(t, c.options, auditArch, c.number, c.good...) != unix.SECCOMP_RET_ALLOW || decide(t, c.options, auditArch, c.number, c.bad...) == unix.SECCOMP_RET_ALLOW {
			t.Errorf("call %d does not tell %v from %v", c.number, c.good, c.bad)
		}
	}
}

func TestOnlyIPv4TCPIsPassedToTheListener(t *testing.T) {
	for asked, passed := range map[[2]uint32]bool{
		{unix.AF_INET, unix.SOCK_STREAM | unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK}: true,
		{unix.AF_INET6, unix.SOCK_STREAM}:                                         false,
		{unix.AF_INET, unix.SOCK_DGRAM}:                                           false,
	} {
		answer := decide(t, Options{NoIPSockets: true, AskForTCP: true}, auditArch, unix.SYS_SOCKET, asked[:]...)
		if answer == unix.SECCOMP_RET_ALLOW || passed != (answer == unix.SECCOMP_RET_USER_NOTIF) {
			t.Errorf("socket%v gets %#x", asked, answer)
		}
	}
}
