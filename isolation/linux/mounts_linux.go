package linux

import (
	"fmt"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/internal/guest"
	"github.com/capbroker/capbroker/isolation/linux/internal/spawn"
	"github.com/capbroker/capbroker/observe"
)

const inert = unix.MS_NOSUID | unix.MS_NODEV

// mountRoot builds the guest's tree and enters it. Until the pivot, relative
// paths are the guest's and absolute ones the host's.
func (p *plan) mountRoot() error {
	l, err := guest.NewLayout(p.job)
	if err != nil {
		return err
	}
	// Sources are opened as the caller, since the guest cannot reach them.
	root := p.Call("open the root", unix.SYS_OPEN_TREE, unix.AT_FDCWD, p.job.Root, unix.OPEN_TREE_CLONE)
	p.restrict("make the root read-only", root, "", mountAttr(false))
	sources := make([]any, len(l.Grants))
	for i, g := range l.Grants {
		if sources[i], err = p.openGrant(g); err != nil {
			return err
		}
	}
	p.becomeGuest()

	p.Call("set the umask", unix.SYS_UMASK, 0)
	// Any folder of the host's tree would do to stand on, and this one always exists.
	p.attach("mount the root", root, "/proc")
	p.Call("enter the root", unix.SYS_FCHDIR, root)
	p.extendRoot(l.InRoot)
	p.mountProc()
	p.mountScratch(l.Volumes)
	p.create("", l.InScratch)
	for i, g := range l.Grants {
		p.attach("mount "+g.Guest, sources[i], "."+g.Path)
	}
	p.Call("pivot to the root", unix.SYS_PIVOT_ROOT, ".", ".")
	p.Call("detach the host's tree", unix.SYS_UMOUNT2, ".", unix.MNT_DETACH)
	p.Call("set the umask", unix.SYS_UMASK, 0o022)
	p.applied(observe.Filesystem, "a read-only root, and of the host only what is granted", 0)
	p.fenceGrants(l)
	return nil
}

// extendRoot adds mount points that the image lacks. Only then does the guest
// pay for an overlay.
func (p *plan) extendRoot(missing []guest.Node) {
	if len(missing) == 0 {
		return
	}
	const stage = "add mount points to the root"
	p.Call(stage, unix.SYS_MOUNT, "tmpfs", "tmp", "tmpfs", inert, "mode=755")
	p.create("/tmp", missing)
	p.Call(stage, unix.SYS_MOUNT, "overlay", "dev", "overlay", inert|unix.MS_RDONLY, "lowerdir=tmp:.,userxattr")
	p.Call(stage, unix.SYS_CHDIR, "dev")
}

func (p *plan) mountProc() {
	// hidepid hides init, whose command line is the broker's.
	p.Call("mount /proc", unix.SYS_MOUNT, "proc", "proc", "proc", inert|unix.MS_NOEXEC|unix.MS_RDONLY, "hidepid=ptraceable")
	// This one lists the caller's keys.
	p.bind("/dev/null", "proc/keys").Tolerate(unix.ENOENT)
}

// mountScratch carves /dev, /dev/shm, the volumes and /tmp from one tmpfs, so
// that one cap covers them all.
func (p *plan) mountScratch(volumes []string) {
	size := p.job.Limits.ScratchBytes
	p.Call("mount scratch space", unix.SYS_MOUNT, "tmpfs", "tmp", "tmpfs", inert,
		fmt.Sprintf("size=%d,nr_inodes=%d", size, guest.ScratchFiles(size)))
	p.applied(observe.Scratch, "one tmpfs for /tmp, /dev/shm and volumes", float64(size))

	p.mountDev()
	for i, volume := range volumes {
		p.mountVolume(volume, fmt.Sprint("tmp/volume", i))
	}
	p.mkdir("tmp/tmp", 0o1777)
	p.bind("tmp/tmp", "tmp")
}

func (p *plan) mountDev() {
	p.mkdir("tmp/dev", 0o755)
	p.bind("tmp/dev", "dev")
	for _, device := range []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"} {
		p.create("", []guest.Node{{Path: device}})
		p.bind(device, "."+device)
	}
	for name, target := range map[string]string{"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"} {
		p.Call("link /dev/"+name, unix.SYS_SYMLINKAT, "/proc/self/fd"+target, unix.AT_FDCWD, "dev/"+name)
	}
	p.mkdir("dev/shm", 0o1777)
	// Device nodes stay usable on a read-only mount, but their owner and times cannot change.
	p.restrict("make /dev read-only", unix.AT_FDCWD, "dev", &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
	p.bind("tmp/dev/shm", "dev/shm")
	if bundle := p.job.TrustBundle; len(bundle) > 0 {
		const stage, at = "write the trust bundle", "." + isolation.TrustBundlePath
		file := p.Call(stage, unix.SYS_OPENAT, unix.AT_FDCWD, at, unix.O_WRONLY|unix.O_CREAT|unix.O_CLOEXEC, 0o444)
		// Reserving the space first turns a short write into an error.
		p.Call(stage, unix.SYS_FALLOCATE, file, 0, 0, len(bundle))
		p.Call(stage, unix.SYS_WRITE, file, bundle, len(bundle))
		p.Call(stage, unix.SYS_CLOSE, file)
		p.bind(at, at)
		p.restrict(stage, unix.AT_FDCWD, at, mountAttr(false))
	}
}

// mountVolume makes a folder writable and keeps what the image has in it.
func (p *plan) mountVolume(volume, scratch string) {
	p.mkdir(scratch, 0o755)
	if content, _ := os.ReadDir(filepath.Join(p.job.Root, volume)); len(content) == 0 {
		p.bind(scratch, "."+volume)
		return
	}
	for _, part := range []string{"/lower", "/upper", "/work"} {
		p.mkdir(scratch+part, 0o755)
	}
	// The volume's own name could hold the commas and colons that separate options.
	p.bind("."+volume, scratch+"/lower")
	p.Call("mount the volume "+volume, unix.SYS_MOUNT, "overlay", "."+volume, "overlay", inert,
		fmt.Sprintf("lowerdir=%[1]s/lower,upperdir=%[1]s/upper,workdir=%[1]s/work,userxattr", scratch))
}

func (p *plan) create(under string, nodes []guest.Node) {
	for _, n := range nodes {
		if n.Dir {
			p.mkdir("."+under+n.Path, 0o755)
		} else {
			p.Call("create "+n.Path, unix.SYS_MKNODAT, unix.AT_FDCWD, "."+under+n.Path, unix.S_IFREG|0o644).Tolerate(unix.EEXIST)
		}
	}
}

func (p *plan) mkdir(at string, mode int) {
	p.Call("create "+at, unix.SYS_MKDIRAT, unix.AT_FDCWD, at, mode).Tolerate(unix.EEXIST)
}

func (p *plan) bind(source, target string) *spawn.Step {
	return p.Call("mount "+target, unix.SYS_MOUNT, source, target, 0, unix.MS_BIND)
}

func (p *plan) attach(stage string, tree any, target string) {
	p.Call(stage, unix.SYS_MOVE_MOUNT, tree, "", unix.AT_FDCWD, target, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

// restrict covers submounts, and leaves alone the flags that the host has locked.
func (p *plan) restrict(stage string, dir any, at string, attr *unix.MountAttr) {
	p.Call(stage, unix.SYS_MOUNT_SETATTR, dir, at, unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, attr, unsafe.Sizeof(*attr))
}

func mountAttr(writable bool) *unix.MountAttr {
	attr := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV, Propagation: unix.MS_PRIVATE}
	if !writable {
		attr.Attr_set |= unix.MOUNT_ATTR_RDONLY
	}
	return attr
}
