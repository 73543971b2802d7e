package linux

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/internal/identity"
	"github.com/capbroker/capbroker/isolation/internal/guest"
	"github.com/capbroker/capbroker/isolation/linux/internal/spawn"
	"github.com/capbroker/capbroker/observe"
)

// guestIDs maps the image's user to the guest's host identity.
func guestIDs(root, name string) (ids spawn.IDMap, err error) {
	ids.HostUID, ids.HostGID = identity.Guest()
	ids.UID, ids.GID, err = guest.User(root, name)
	return ids, err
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
