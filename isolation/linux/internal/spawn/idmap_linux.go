package spawn

import (
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// IDMap maps one user and one group of a namespace to the host's.
type IDMap struct{ UID, GID, HostUID, HostGID int }

func (m IDMap) write(pid int) error {
	files := [][2]string{
		{"uid_map", fmt.Sprintf("%d %d 1", m.UID, m.HostUID)},
		{"gid_map", fmt.Sprintf("%d %d 1", m.GID, m.HostGID)},
	}
	if os.Geteuid() != 0 {
		// The kernel's condition for an unprivileged group map.
		files = append([][2]string{{"setgroups", "deny"}}, files...)
	}
	for _, file := range files {
		if err := os.WriteFile(fmt.Sprintf("/proc/%d/%s", pid, file[0]), []byte(file[1]), 0); err != nil {
			return fmt.Errorf("map the guest's identity: %w", err)
		}
	}
	return nil
}

// UserNamespace returns an empty user namespace with this map, as an id-mapped
// mount needs.
func UserNamespace(ids IDMap) (*os.File, error) {
	hold, release, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer hold.Close()
	defer release.Close()
	script := new(Script)
	script.closeAllBut(int(hold.Fd()))
	script.await(int(hold.Fd()))
	holder := newChild(unix.CLONE_NEWUSER, script)
	pid, err := start(holder, "create a user namespace")
	if err != nil {
		return nil, err
	}
	defer func() {
		_ = release.Close()
		waitFor(pid, 0)
		runtime.KeepAlive(holder)
	}()
	if err := ids.write(pid); err != nil {
		return nil, err
	}
	return os.Open(fmt.Sprintf("/proc/%d/ns/user", pid))
}
