package docker

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/filestamp"
	"github.com/capbroker/capbroker/isolation/internal/guest"
	"github.com/capbroker/capbroker/isolation/internal/wire"
)

const shareHint = "share the folder with the engine's machine or container, or pass the data on stdin"

type user struct{ uid, gid int }

// grants are a job's mounts, as they were on this machine before the engine bound them.
type grants struct {
	before map[string]os.FileInfo
	// stamps are of each grant and every folder above it.
	stamps map[string]string
	// as is the user who can use them as the caller would, or nil for the image's own.
	as *user
	// shared says that the files pass through a virtual machine or gVisor, and so
	// have other numbers and owners inside.
	shared bool
}

func cannotMount(host, why string, args ...any) *fault.Error {
	return fault.New(fault.Unsupported, "cannot mount %s with Docker: "+why, append([]any{host}, args...)...)
}

func (e *engine) openGrants(ctx context.Context, mounts []authority.Mount, containerRuntime string) (*grants, error) {
	g := &grants{before: map[string]os.FileInfo{}, stamps: map[string]string{}}
	if len(mounts) == 0 {
		return g, nil
	}
	socket, local := e.socket()
	if !local {
		return nil, cannotMount(mounts[0].Host, "the engine at %s may be on another machine", e.host).
			WithHint("pass the data on stdin, or use an engine on this machine, by its Unix socket")
	}
	socket, _ = filepath.EvalSymlinks(socket)
	for _, m := range mounts {
		if guest.Within(socket, m.Host) {
			return nil, fault.New(fault.PolicyDenied, "%s cannot be granted: it holds %s, which can start programs on the host", m.Host, socket).
				WithHint("grant only the file or folder that the guest needs")
		}
		info, err := os.Lstat(m.Host)
		if resolved, _ := filepath.EvalSymlinks(m.Host); err != nil || resolved != m.Host {
			return nil, cannotMount(m.Host, "it was moved after it was granted").WithHint("run the call again")
		}
		g.note(m.Host, info)
	}
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	engine, err := e.Info(ctx)
	if err != nil {
		return nil, e.failed("describe itself", err)
	}
	g.shared = runtime.GOOS != "linux" || engine.OperatingSystem == "Docker Desktop" || containerRuntime != "" && !slices.Contains([]string{"runc", "crun"}, containerRuntime)
	rootless := slices.ContainsFunc(engine.SecurityOptions, func(option string) bool { return strings.Contains(option, "name=rootless") })
	g.as = g.chooseUser(mounts, user{os.Geteuid(), os.Getegid()}, rootless)
	return g, nil
}

func (g *grants) note(host string, info os.FileInfo) {
	g.before[host] = info
	for at := host; g.stamps[at] == ""; at = filepath.Dir(at) {
		if g.stamps[at] = filestamp.Of(at); at == "/" {
			break
		}
	}
}

// mayHaveMoved sees a name that was swapped and put back, which changes both the
// file that has it and its folder. No guest can hide that, as it can a modification time.
func (g *grants) mayHaveMoved(host string) bool {
	changed := func(path string) bool { return filestamp.Of(path) != g.stamps[path] }
	for at := host; at != "/"; at = filepath.Dir(at) {
		if changed(at) && changed(filepath.Dir(at)) {
			return true
		}
	}
	return false
}

// chooseUser never gives the host's root. An engine cannot map a mount's owner, so
// root's guest runs as the owner of a grant, if another user has one.
func (g *grants) chooseUser(mounts []authority.Mount, caller user, rootless bool) *user {
	switch {
	case rootless:
		return &user{} // which is the user who started the engine
	case caller.uid != 0:
		return &caller
	}
	var chosen *user
	for _, m := range mounts {
		if owner := g.before[m.Host].Sys().(*syscall.Stat_t); owner.Uid != 0 && (chosen == nil || m.Writable) {
			chosen = &user{int(owner.Uid), int(owner.Gid)}
			if owner.Gid == 0 {
				chosen.gid = guest.Nobody
			}
		}
	}
	return chosen
}

// check proves from inside that the engine bound the very file that was granted. A
// socket can lead to another machine, and a path can be swapped.
func (g *grants) check(granted guest.Grant, inside wire.Status, guestUID int) error {
	before := g.before[granted.Host]
	file := before.Sys().(*syscall.Stat_t)
	exact := inside.Device == uint64(file.Dev) && inside.Inode == file.Ino //nolint:unconvert // Dev is narrower on macOS
	same := exact
	if now, err := os.Lstat(granted.Host); g.shared && err == nil && os.SameFile(before, now) {
		same = inside.Modified.Unix() >= before.ModTime().Unix() && inside.Modified.Unix() <= now.ModTime().Unix()
	}
	switch {
	case g.shared && !exact && g.mayHaveMoved(granted.Host):
		return cannotMount(granted.Host, "its path changed while the engine was mounting it").WithHint("run the call again")
	case !same:
		return cannotMount(granted.Host, "the engine has another file at that path").
			WithHint("%s", shareHint)
	case os.Geteuid() == 0 && file.Uid == 0 && (!inside.Readable || granted.Writable && !inside.Writable):
		return cannotMount(granted.Host, "only root can use it, and a guest is never root").
			WithHint("give it to another user with chown, or use --isolation linux")
	case !inside.Readable || granted.Writable && !inside.Writable:
		return cannotMount(granted.Host, "the guest's user, %d, lacks the permission", guestUID).
			WithHint("give all grants one owner, on an engine without userns-remap; or use --isolation linux")
	}
	return nil
}
