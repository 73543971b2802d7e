package rig

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/internal/home"
	"github.com/capbroker/capbroker/internal/store"
	"github.com/capbroker/capbroker/isolation/linux"
	"github.com/capbroker/capbroker/isolation/wasi"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/workload"
)

// Rig is a registry and the ways into it.
type Rig struct {
	*registry.Registry
	Home  string
	Store *store.Store
	Host  binder.Host
}

// New makes a rig that lasts as long as the test.
func New(t testing.TB, binders ...binder.MetabolicBinder) *Rig {
	t.Helper()
	return In(t, TempDir(t), binders...)
}

// In makes a rig on a given home, which other rigs may share.
func In(t testing.TB, dir string, binders ...binder.MetabolicBinder) *Rig {
	t.Helper()
	content := home.Store(dir)
	r, err := registry.New(registry.Config{Home: dir, LocalUser: "test", Binders: binders, Backends: []registry.Backend{
		{Name: "linux", Kind: workload.Linux, Backend: linux.New()},
		{Name: "wasi", Kind: workload.WASI, Backend: wasi.New(content.CacheDir("wasm"))},
	}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := r.Close(); err != nil {
			t.Error(err)
		}
	})
	return &Rig{Registry: r, Home: dir, Store: content, Host: r.Host(registry.Target{})}
}

// TempDir is a temporary folder that is removed even if it comes to hold read-only ones.
func TempDir(t testing.TB) string {
	dir := t.TempDir()
	t.Cleanup(func() {
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.IsDir() {
				_ = os.Chmod(path, 0o700)
			}
			return nil
		})
	})
	return dir
}

// Call is an approved call of a locator, for a test to adjust.
func Call(locator string, args ...string) registry.Call {
	call := registry.Call{Target: registry.Target{Locator: locator}, Args: args}
	call.Approver = func(context.Context, *registry.Plan) (*receipts.Approval, error) {
		return new(receipts.Approval), nil
	}
	return call
}

// Result is an outcome with the guest's output.
type Result struct {
	*registry.Outcome
	Stdout, Stderr string
}

// Try runs a call. As with Registry.Run, an error means that there was no binding.
func (r *Rig) Try(ctx context.Context, call registry.Call) (Result, error) {
	var stdout, stderr bytes.Buffer
	call.Stdout, call.Stderr = &stdout, &stderr
	outcome, err := r.Run(ctx, call)
	return Result{outcome, stdout.String(), stderr.String()}, err
}

// Attempt runs a call that must get a receipt, whatever its state.
func (r *Rig) Attempt(t testing.TB, call registry.Call) Result {
	t.Helper()
	result, err := r.Try(t.Context(), call)
	if err != nil {
		t.Fatalf("run %s: %v", call.Locator, err)
	}
	return result
}

// Complete runs a call that must complete.
func (r *Rig) Complete(t testing.TB, call registry.Call) Result {
	t.Helper()
	result := r.Attempt(t, call)
	if result.Err != nil {
		t.Fatalf("run %s: %v\n%s", call.Locator, result.Err, result.Stderr)
	}
	return result
}
