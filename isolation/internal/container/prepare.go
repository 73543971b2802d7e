package container

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/internal/guest"
	"github.com/capbroker/capbroker/isolation/internal/wire"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/workload"
)

// prepare judges the container from inside, and readies it for the guest.
func (s *session) prepare(job *isolation.Job, options Options) (observe.Controls, error) {
	layout, err := guest.NewLayout(job)
	if err != nil {
		return nil, err
	}
	v, err := s.survey(job, layout, options)
	if err != nil {
		return nil, err
	}
	if err := v.judge(); err != nil {
		return nil, err
	}
	if err = s.furnish(job, layout); err == nil {
		err = s.confine(v)
	}
	if err != nil && !errors.Is(err, ErrLost) {
		err = fault.New(fault.Backend, "cannot prepare the container: %w", err).WithHint("run `cap doctor`")
	}
	return v.controls, err
}

func (s *session) confine(v *survey) error {
	job, routed := v.job, hasRoute(v.sight)
	c := &wire.Confinement{
		WorkDir: cmp.Or(job.Workload.WorkDir, "/"), Call: job.Workload.Convention == workload.Call,
		OpenFiles: guest.MostOpenFiles, Processes: v.processes,
		NoUnixSockets: guest.MayHoldSockets(job.Mounts), NoIPSockets: routed, LoopbackTCP: routed,
	}
	if v.options.LocalGrants {
		c.Fence = v.layout.Fence(func() int { return v.sight.Landlock })
	}
	if c.Fence != nil {
		v.record(observe.Filesystem, true, v.controls[observe.Filesystem].Mechanism+"; "+c.Fence.String(), 0)
	}
	network := "a network namespace with only its own loopback"
	if routed {
		network = "seccomp: the only IP sockets are IPv4 TCP ones that the init binds to the loopback device"
	}
	if job.Proxy != nil {
		c.ProxyPort = int(netip.MustParseAddrPort(isolation.ProxyAddress).Port())
		network += ", and a tunnel to the broker's proxy"
	}
	_, err := s.ask(wire.Request{Confine: c})
	// gVisor and old kernels cannot hand out sockets, but they can refuse them.
	if err != nil && routed && job.Proxy == nil && strings.Contains(err.Error(), "seccomp") {
		c.LoopbackTCP, network = false, "seccomp: no IP sockets"
		_, err = s.ask(wire.Request{Confine: c})
	}
	syscalls := "a seccomp allow-list"
	if c.NoUnixSockets {
		syscalls += ", with no Unix sockets, since a grant may hold one of the host's"
	}
	v.record(observe.Network, true, network, 0)
	v.record(observe.Syscalls, true, syscalls, 0)
	v.record(observe.NoNewPrivileges, true, "no_new_privs", 0)
	v.record(observe.Environment, true, "only what is bound or granted", 0)
	v.record(observe.Deadline, true, "a timer held by the container's init", float64(job.Limits.TimeoutMillis))
	return err
}

// furnish fills the scratch space: with what the image has in its volumes, the
// folders that must exist, and the trust bundle.
func (s *session) furnish(job *isolation.Job, layout *guest.Layout) error {
	for _, volume := range layout.Volumes {
		if err := s.copyVolume(job.Root, volume, layout.Grants); err != nil {
			return err
		}
	}
	for _, node := range layout.InScratch {
		if node.Dir {
			if err := s.make(wire.File{Path: []byte(node.Path), Folder: true, Permissions: 0o755}); err != nil {
				return err
			}
		}
	}
	if len(job.TrustBundle) == 0 {
		return nil
	}
	return s.make(wire.File{Path: []byte(isolation.TrustBundlePath), Permissions: 0o444, Content: job.TrustBundle})
}

func (s *session) make(file wire.File) error {
	_, err := s.ask(wire.Request{Make: &file})
	return err
}

func (s *session) copyVolume(root, volume string, grants []guest.Grant) error {
	return filepath.WalkDir(filepath.Join(root, volume), func(host string, entry fs.DirEntry, err error) error {
		at := strings.TrimPrefix(host, filepath.Clean(root))
		if at == volume && (err != nil || !entry.IsDir()) {
			return nil
		}
		// Nothing is ever written into a grant.
		if err != nil || slices.ContainsFunc(grants, func(g guest.Grant) bool { return guest.Within(at, g.Path) }) {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		file := wire.File{Path: []byte(at), Folder: info.IsDir(), Permissions: uint32(info.Mode().Perm()) | 0o200, Modified: info.ModTime()}
		if info.Mode().IsRegular() {
			return s.copyFile(host, file)
		}
		if file.Symlink = !file.Folder; file.Symlink {
			target, err := os.Readlink(host)
			if file.Content = []byte(target); err != nil {
				return err
			}
		}
		return s.make(file)
	})
}

// copyFile sends pieces, since the init's memory counts as the guest's.
func (s *session) copyFile(host string, file wire.File) error {
	const piece = 256 << 10
	source, err := os.Open(host)
	if err != nil {
		return err
	}
	defer source.Close()
	for more := true; more && err == nil; more = len(file.Content) == piece {
		if file.Content, err = io.ReadAll(io.LimitReader(source, piece)); err == nil {
			err = s.make(file)
		}
		file.Offset += piece
	}
	return err
}
