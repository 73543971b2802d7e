package conformance

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/conformance/internal/guest"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/capture"
	"github.com/capbroker/capbroker/internal/filestamp"
	"github.com/capbroker/capbroker/internal/home"
	"github.com/capbroker/capbroker/internal/rootfs"
	"github.com/capbroker/capbroker/internal/store"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/workload"
)

// BackendOptions adjusts RunBackend. Its zero value works.
type BackendOptions struct {
	// Home is the home whose store gets the guest's image, for a backend that reads
	// content from there. The default is a temporary one.
	Home string
	// Guest is a Linux program that imports this package, such as a Linux build of
	// cap. The default is the running program, which will not do on macOS.
	Guest string
	// Waive names controls that the backend may lack, if its results say so.
	Waive []observe.ControlName
	// Only, if set, names the checks to run, by id or by the group before the dot.
	Only []string
}

// RunBackend proves each control from inside a guest, compares that with what the
// backend reports, and tests the rest of the contract of isolation.Backend.
func RunBackend(ctx context.Context, backend registry.Backend, options BackendOptions) *Report {
	s := &backendSuite{ctx: ctx, backend: backend, options: options, nonce: rand.Text(), turns: make(chan struct{}, guestsAtOnce)}
	s.prepared = sync.OnceValue(s.prepare)
	s.planGuests()
	defer func() {
		for _, release := range slices.Backward(s.releases) {
			release()
		}
	}()
	return runTable("backend", backend.Name, options.Only, slices.Concat(s.controlRules(), s.reportRules(), s.contractRules(), s.grantRules()))
}

const guestsAtOnce = 8

// backendSuite is one run of the suite. Checks share guests, which start on demand.
type backendSuite struct {
	ctx     context.Context
	backend registry.Backend
	options BackendOptions
	// nonce marks what this run makes, in guests and on the host.
	nonce string
	turns chan struct{}
	guests

	prepared func() error
	releases []func()
	// folder is the host's, and any user may read it: only a sandbox keeps a guest out.
	folder string
	store  *store.Store
	image  workload.Workload
	root   string
}

// Where the guest's image has a volume, and what that starts with.
const (
	volume     = "/var/volume"
	volumeSeed = volume + "/seed"
)

func (s *backendSuite) wasi() bool { return s.backend.Kind == workload.WASI }

func (s *backendSuite) prepare() (err error) {
	if s.backend.Kind != workload.Linux && !s.wasi() {
		return fault.New(fault.Unsupported, "a backend for %q workloads runs no guest", s.backend.Kind)
	}
	if s.folder, err = temporaryFolder(); err != nil {
		return err
	}
	s.releases = append(s.releases, func() {
		removeFolder(s.folder)
		// A backend that does not confine its guest lets it write these on the host.
		for _, folder := range append(scratchFolders(), "/bin") {
			_ = os.Remove(s.in(folder))
		}
	})
	if err := os.Chmod(s.folder, 0o755); err != nil {
		return err
	}
	dir, err := home.Prepare(cmp.Or(s.options.Home, filepath.Join(s.folder, "home")))
	if err != nil {
		return err
	}
	if s.store = home.Store(dir); s.wasi() {
		return nil
	}
	return s.captureGuest()
}

func (s *backendSuite) captureGuest() (err error) {
	program := s.options.Guest
	if program == "" && runtime.GOOS != "linux" {
		return fault.New(fault.Unsupported, "this program is built for %s, so it cannot be the Linux guest", runtime.GOOS).
			WithHint("name a linux/%s build of cap with --guest", runtime.GOARCH)
	}
	if program == "" {
		if program, err = os.Executable(); err != nil {
			return err
		}
	}
	s.image = workload.Workload{Kind: workload.Linux, Platform: capture.Platform}
	if s.image.Image, err = s.imageOf(program); err != nil {
		return err
	}
	tree, err := rootfs.Build(s.ctx, s.store, s.image)
	if err != nil {
		return err
	}
	s.root, s.releases = tree.Dir, append(s.releases, func() { _ = tree.Close() })
	return nil
}

// imageOf brings along the loader and libraries of a program that has them, as one
// built with cgo or the race detector does.
func (s *backendSuite) imageOf(program string) (digest.Digest, error) {
	key := "conformance guest " + filestamp.Of(program)
	if known, ok := s.store.Recall(key); ok {
		if _, stored := capture.Load(s.store, digest.Digest(known)); stored {
			return digest.Digest(known), nil
		}
	}
	files, err := capture.Program(s.ctx, "/bin/"+guest.Name, program, nil, nil)
	if err != nil {
		return "", err
	}
	files[volumeSeed] = capture.File{Data: []byte(volumeSeed)}
	image, err := capture.Store(s.store, nil, files)
	if err != nil {
		return "", err
	}
	return image, s.store.Remember(key, []byte(image))
}
