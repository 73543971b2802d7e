package linux

import (
	"cmp"
	"fmt"
	"os"

	securejoin "github.com/cyphar/filepath-securejoin"
	"github.com/moby/sys/user"
	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/identity"
	"github.com/capbroker/capbroker/isolation/linux/internal/spawn"
	"github.com/capbroker/capbroker/observe"
)

const nobody = 65534

// guestIDs maps the image's user to the guest's host identity. The guest is never
// root, even in its own eyes; as it owns every file of the image, it loses nothing.
func guestIDs(root, name string) (spawn.IDMap, error) {
	ids := spawn.IDMap{UID: nobody, GID: nobody}
	ids.HostUID, ids.HostGID = identity.Guest()
	if name == "" || name == "root" {
		return ids, nil
	}
	found, err := user.GetExecUserPath(name, &user.ExecUser{Gid: nobody}, regularFile(root, "/etc/passwd"), regularFile(root, "/etc/group"))
	if err != nil {
		return ids, fault.New(fault.Unsupported, "the image's USER is %q: %w", name, err).
			WithHint("give the image a numeric USER, or an entry for this one in /etc/passwd")
	}
	ids.UID, ids.GID = cmp.Or(found.Uid, nobody), cmp.Or(found.Gid, nobody)
	return ids, nil
}

// regularFile is the host path of a guest's file, or "" for one that is absent or
// could stall its reader.
func regularFile(root, name string) string {
	const largest = 16 << 20
	file, _ := securejoin.SecureJoin(root, name)
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return ""
	}
	return file
}

// becomeGuest gives up the caller's identity. Capabilities in the new
// namespaces remain, since the caller was never their root.
func (p *plan) becomeGuest() {
	ids := p.spec.IDs
	if asRoot() {
		p.Call("become the guest", unix.SYS_SETGROUPS, 0, 0)
	}
	p.Call("become the guest", unix.SYS_SETRESGID, ids.GID, ids.GID, ids.GID)
	p.Call("become the guest", unix.SYS_SETRESUID, ids.UID, ids.UID, ids.UID)
	p.applied(observe.Identity, fmt.Sprintf("uid %d, which is uid %d on the host", ids.UID, ids.HostUID), 0)
}

// ownStreams lets the guest open /dev/stdout, which checks the pipe's owner.
func (p *plan) ownStreams() error {
	for _, stream := range p.spec.Files {
		if err := stream.Chown(p.spec.IDs.HostUID, p.spec.IDs.HostGID); err != nil {
			return explain(err, p.job)
		}
	}
	return nil
}

func asRoot() bool { return os.Geteuid() == 0 }
