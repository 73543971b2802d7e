package linux

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation/internal/guest"
	"github.com/capbroker/capbroker/isolation/linux/internal/spawn"
)

const cloneTree = unix.OPEN_TREE_CLONE | unix.OPEN_TREE_CLOEXEC | unix.AT_RECURSIVE | unix.AT_EMPTY_PATH

// exactPath refuses a symlink that was swapped in after the grant was approved.
func exactPath() *unix.OpenHow {
	return &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
}

// openGrant returns a detached mount of the grant, as an argument for a step.
func (p *plan) openGrant(g guest.Grant) (any, error) {
	if asRoot() {
		tree, err := p.mapToGuest(g)
		if err == nil {
			return tree.Fd(), nil
		}
		if g.Writable || !readableByAll(g) {
			return nil, fault.New(fault.Backend, "cannot show %s to a guest that is not root: %w", g.Host, err).
				WithHint("its file system must support id-mapped mounts, as ext4, xfs and btrfs do; or run cap as an ordinary user")
		}
	}
	stage, how := "open "+g.Host, exactPath()
	source := p.Call(stage, unix.SYS_OPENAT2, unix.AT_FDCWD, g.Host, how, unsafe.Sizeof(*how))
	tree := p.Call(stage, unix.SYS_OPEN_TREE, source, "", cloneTree)
	p.restrict("restrict "+g.Guest, tree, "", mountAttr(g.Writable))
	return tree, nil
}

// mapToGuest lets root's guest, which is nobody on the host, act as the owner of
// the granted files, within that one mount.
func (p *plan) mapToGuest(g guest.Grant) (*os.File, error) {
	source, err := unix.Openat2(unix.AT_FDCWD, g.Host, exactPath())
	if err != nil {
		return nil, err
	}
	defer unix.Close(source)
	var owner unix.Stat_t
	if err := unix.Fstat(source, &owner); err != nil {
		return nil, err
	}
	mapping, err := spawn.UserNamespace(spawn.IDMap{
		UID: int(owner.Uid), GID: int(owner.Gid), HostUID: p.spec.IDs.HostUID, HostGID: p.spec.IDs.HostGID,
	})
	if err != nil {
		return nil, err
	}
	defer mapping.Close()
	fd, err := unix.OpenTree(source, "", cloneTree)
	if err != nil {
		return nil, err
	}
	tree := os.NewFile(uintptr(fd), g.Host)
	p.opened = append(p.opened, tree)
	attr := mountAttr(g.Writable)
	attr.Attr_set |= unix.MOUNT_ATTR_IDMAP
	attr.Userns_fd = uint64(mapping.Fd())
	return tree, unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, attr)
}

func readableByAll(g guest.Grant) bool {
	info, err := os.Stat(g.Host)
	return err == nil && info.Mode()&0o004 != 0
}
