package linux

import (
	"net"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/internal/guesttest"
	"github.com/capbroker/capbroker/isolation/internal/landlock"
	"github.com/capbroker/capbroker/observe"
)

// Where the kernel cannot hold one of these, the receipt must not say that it does.
func TestAGrantsPipesAndLateSocketsLeadNowhere(t *testing.T) {
	dir, writable := realTempDir(t), realTempDir(t)
	guesttest.Binary(t) // it is built from the module's folder
	t.Chdir(dir)
	must(t, syscall.Mkfifo("pipe", 0o600))
	pipe, err := os.OpenFile("pipe", os.O_RDWR, 0)
	must(t, err)
	defer pipe.Close()
	for _, version := range []int{landlock.Version(), 0} {
		x := newTrial(t)
		x.Mounts = []authority.Mount{{Host: dir, Guest: "/ro"}, {Host: writable, Guest: "/rw", Writable: true}}
		x.file("volume/seed", "old")
		x.Workload.Volumes = []string{"/volume"}
		if version == 0 {
			x.Omit(fenceStage)
		} else {
			said := x.guest("write", "/dev/stdout", "x").Controls[observe.Filesystem].Mechanism
			equal(t, said, strings.Contains(said, "pipes"), version >= 2)
			equal(t, said, strings.Contains(said, "sockets"), version >= 9)
		}
		equal(t, "a read-only grant's pipe is refused", x.refused("permission denied", "write", "/ro/pipe", "x"), version >= 2)
		for _, at := range []string{"/rw/new", "/tmp/new", "/volume/seed", "/volume/new", "/dev/shm/new", "/dev/null", "/dev/stdout"} {
			x.says("write", at, "x")
		}

		var late net.Listener
		x.Admit = func() (err error) {
			late, err = net.Listen("unix", "late")
			return err
		}
		equal(t, "a socket that appears after the search is refused", x.refused("permission denied", "dial", "/ro/late"), version >= 9)
		must(t, late.Close())
	}
}
