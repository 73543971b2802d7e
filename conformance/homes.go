package conformance

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/binders/binary"
	"github.com/capbroker/capbroker/internal/home"
	"github.com/capbroker/capbroker/internal/policy"
	"github.com/capbroker/capbroker/internal/store"
	"github.com/capbroker/capbroker/isolation/linux"
	"github.com/capbroker/capbroker/isolation/wasi"
	"github.com/capbroker/capbroker/workload"
)

// Setting is what a binder is tested among. Its zero value works on Linux.
type Setting struct {
	// Binders bind what the subject builds on, such as a runtime's image. The binder
	// of this machine's programs, as in "binary:node", is always there.
	Binders []binder.MetabolicBinder
	// Backends makes those that a temporary home has after the Linux sandbox and WASI.
	Backends func(home string) []registry.Backend
	// Isolation names the one to use. The default is the first that works.
	Isolation string
}

// homes makes real registries in temporary homes, and removes them all at the end.
type homes struct {
	Setting
	// locators are the sample's own, which policy must name if they are this machine's programs.
	locators []string

	mu       sync.Mutex
	folder   string
	machines []*machine
}

// machine is a registry on a home of its own, as if on another computer.
type machine struct {
	*registry.Registry
	dir      string
	store    *store.Store
	backends []registry.Backend
}

func (h *homes) fresh(subjects ...binder.MetabolicBinder) (*machine, error) {
	h.mu.Lock()
	var err error
	if h.folder == "" {
		h.folder, err = temporaryFolder()
	}
	h.mu.Unlock()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(h.folder, "home-")
	if err != nil {
		return nil, err
	}
	rules := policy.Default
	for _, locator := range h.locators {
		if name, ok := strings.CutPrefix(locator, binary.Scheme+":"); ok {
			rules += fmt.Sprintf("permit (principal, action == Action::\"bind\", resource == Binary::%q);\n", name)
		}
	}
	if err := os.WriteFile(filepath.Join(dir, policy.FileName), []byte(rules), 0o600); err != nil {
		return nil, err
	}
	return h.open(dir, subjects...)
}

// open gives each scheme to the first binder that has it.
func (h *homes) open(dir string, subjects ...binder.MetabolicBinder) (*machine, error) {
	var binders []binder.MetabolicBinder
	for _, b := range slices.Concat(subjects, h.Binders, []binder.MetabolicBinder{binary.Binder{}}) {
		if !slices.ContainsFunc(binders, func(other binder.MetabolicBinder) bool { return other.Info().Scheme == b.Info().Scheme }) {
			binders = append(binders, b)
		}
	}
	backends := []registry.Backend{
		{Name: "linux", Kind: workload.Linux, Backend: linux.New()},
		{Name: "wasi", Kind: workload.WASI, Backend: wasi.New(home.Store(dir).CacheDir("wasm"))},
	}
	if h.Backends != nil {
		backends = append(backends, h.Backends(dir)...)
	}
	if chosen := slices.IndexFunc(backends, func(b registry.Backend) bool { return b.Name == h.Isolation }); chosen >= 0 {
		kind := backends[chosen].Kind
		backends = slices.DeleteFunc(backends, func(b registry.Backend) bool { return b.Kind == kind && b.Name != h.Isolation })
	}
	r, err := registry.New(registry.Config{Home: dir, LocalUser: "conformance", Binders: binders, Backends: backends})
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	m := &machine{r, dir, home.Store(dir), backends}
	h.machines = append(h.machines, m)
	return m, nil
}

func (h *homes) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, m := range h.machines {
		_ = m.Close()
	}
	// A container engine would keep the images of these homes for good.
	for _, m := range h.machines {
		_, _ = m.store.GC(context.Background(), 0)
		registry.Collect(context.Background(), m.backends)
	}
	if h.folder != "" {
		removeFolder(h.folder)
	}
}
