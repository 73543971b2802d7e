package linux

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
)

func privateFolder(t *testing.T) string {
	dir := filepath.Join(realTempDir(t), "mes données, été: 1")
	must(t, os.MkdirAll(filepath.Join(dir, "sub"), 0o700))
	must(t, os.WriteFile(filepath.Join(dir, "secret"), []byte("private"), 0o600))
	return dir
}

func TestGrantedFolder(t *testing.T) {
	dir := privateFolder(t)
	for _, guest := range []string{"/data", "/bin/deep/er", "/tmp/in/side", "/tmp", "/é t é"} {
		x := newTrial(t)
		x.Mounts = []authority.Mount{{Host: dir, Guest: guest}}
		equal(t, guest, x.says("read", guest+"/secret"), "private")
		equal(t, guest+" is read-only", x.refused("read-only", "write", guest+"/new", "x"), true)
		equal(t, "the root is read-only", x.refused("read-only", "write", "/new", "x"), true)
		equal(t, "the stored root", strings.Join(names(t, x.Root), " "), "bin dev proc tmp")
	}
	equal(t, "the user's folder", strings.Join(names(t, dir), " "), "secret sub")
}

func TestNewFilesBelongToTheCaller(t *testing.T) {
	dir := privateFolder(t)
	x := newTrial(t)
	x.Mounts = []authority.Mount{{Host: dir, Guest: "/out", Writable: true}}
	x.says("write", "/out/sub/new", "x")
	info, err := os.Stat(filepath.Join(dir, "sub/new"))
	must(t, err)
	equal(t, "owner", int(info.Sys().(*syscall.Stat_t).Uid), os.Geteuid())
	equal(t, "mode", info.Mode(), 0o644)
}

func TestGrantedFileAndSymlinks(t *testing.T) {
	dir, outside := privateFolder(t), privateFolder(t)
	must(t, os.Symlink(outside, filepath.Join(dir, "out")))
	x := newTrial(t)
	must(t, os.Symlink("/bin", filepath.Join(x.Root, "lib")))
	x.Mounts = []authority.Mount{{Host: dir + "/secret", Guest: "/lib/one"}, {Host: dir, Guest: "/data"}}
	equal(t, "through the image's symlink", x.says("read", "/bin/one"), "private")
	equal(t, "a symlink out of the grant dangles", x.refused("no such file", "read", "/data/out/secret"), true)

	x.Mounts = []authority.Mount{{Host: dir + "/out", Guest: "/data"}}
	_, err := x.try(t.Context(), "read", "/data/secret")
	equal(t, "a source that became a symlink is refused", fault.Is(err, fault.Backend), true)
}

func TestNestedGrants(t *testing.T) {
	outer, inner := privateFolder(t), realTempDir(t)
	x := newTrial(t)
	x.Mounts = []authority.Mount{{Host: inner, Guest: "/w/sub", Writable: true}, {Host: outer, Guest: "/w"}}
	x.says("write", "/w/sub/new", "x")
	equal(t, "the inner folder", strings.Join(names(t, inner), " "), "new")

	x.Mounts[0].Guest, x.Mounts[1].Writable = "/w/absent", true
	_, err := x.try(t.Context(), "exit", "0")
	equal(t, "a missing mount point is refused", fault.Is(err, fault.Usage), true)
	equal(t, "the outer folder", strings.Join(names(t, outer), " "), "secret sub")
}

func TestGrantCannotReplaceTheSandboxsOwnMounts(t *testing.T) {
	x := newTrial(t)
	must(t, os.Symlink("/proc", filepath.Join(x.Root, "alias")))
	for _, guest := range []string{"/", "/proc", "/dev/shm", "/alias/sys"} {
		x.Mounts = []authority.Mount{{Host: realTempDir(t), Guest: guest}}
		if _, err := x.try(t.Context(), "exit", "0"); !fault.Is(err, fault.Usage) {
			t.Errorf("%s: %v", guest, err)
		}
	}
}

func TestVolumesAndWorkDir(t *testing.T) {
	x := newTrial(t)
	x.file("var/a,b:c/seed", "kept")
	x.Workload.Volumes, x.Workload.WorkDir = []string{"/var/a,b:c", "/absent", "/absent/inner", "/tmp"}, "/no/such"
	x.Limits.ScratchBytes = 1 << 20
	equal(t, "the working folder", x.says("id"), "65534 65534 /no/such cap")
	equal(t, "the image's content", x.says("read", "/var/a,b:c/seed"), "kept")
	for _, dir := range []string{"/var/a,b:c", "/absent/inner", "/tmp", "/dev/shm"} {
		x.says("write", dir+"/new", "x")
		equal(t, dir+" is fresh on the next run", x.refused("no such file", "read", dir+"/new"), true)
		equal(t, dir+" is capped", x.refused("no space", "fill", dir+"/big", "2000000"), true)
	}
}

func TestHostSocketInAGrantCannotBeReached(t *testing.T) {
	dir := realTempDir(t)
	x := newTrial(t)
	t.Chdir(dir)
	x.Mounts = []authority.Mount{{Host: dir, Guest: "/m"}}
	equal(t, "with no socket there, the guest has its own", x.refused("no such file", "dial", "/m/sub/s"), true)

	must(t, os.Mkdir("sub", 0o755))
	listener, err := net.Listen("unix", "sub/s")
	must(t, err)
	defer listener.Close()
	equal(t, "refused", x.refused("not supported", "dial", "/m/sub/s"), true)
	x.Omit(FilterStage, fenceStage)
	equal(t, "refused with the filter off", x.refused("not supported", "dial", "/m/sub/s"), false)
}
