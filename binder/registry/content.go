package registry

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/capbroker/capbroker/internal/store"
)

// hold keeps the store's content from being collected. A call takes it only if it needs any.
// A nil one stands for a hold that the caller has already.
type hold struct {
	store *store.Store
	let   func()
}

func (h *hold) take() (err error) {
	if h != nil && h.let == nil {
		h.let, err = h.store.Hold()
	}
	return err
}

func (h *hold) release() {
	if h.let != nil {
		h.let()
		h.let = nil
	}
}

// acquire binds, and binds afresh if content has been collected since the last time.
func (r *Registry) acquire(ctx context.Context, p *Plan) error {
	var openErr error
	for _, reuse := range []bool{true, false} {
		resolved, err := r.resolve(ctx, p.call.Target, reuse, p.hold)
		if err != nil {
			return err
		}
		p.Binding, p.BindingDigest = resolved.Binding, resolved.digest
		if r.standbys.haveContent(p.BindingDigest) {
			return nil
		}
		if err := p.hold.take(); err != nil {
			return err
		}
		if p.files, openErr = r.open(ctx, p.Binding.Workload); !errors.Is(openErr, fs.ErrNotExist) {
			break
		}
	}
	p.obstruct(openErr)
	return nil
}

// openContent is for a plan that left its content to a standby, and is not to use one.
func (r *Registry) openContent(ctx context.Context, p *Plan) (err error) {
	if p.files != (files{}) {
		return nil
	}
	if err := p.hold.take(); err != nil {
		return err
	}
	defer p.releaseSpareHold()
	if p.files, err = r.open(ctx, p.Binding.Workload); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Binding again only refills the store. What is opened is still what was authorized.
	if _, err = r.resolve(ctx, p.call.Target, false, p.hold); err == nil {
		p.files, err = r.open(ctx, p.Binding.Workload)
	}
	return err
}

// releaseSpareHold lets go if a tree's own lock will do. A module has only the store's, until it is admitted.
func (p *Plan) releaseSpareHold() {
	if p.files.module == "" {
		p.hold.release()
	}
}

// storedCopy tells a root or a module from one that later takes its path.
type storedCopy struct {
	path string
	file fs.FileInfo
}

func (f files) storedCopy() *storedCopy {
	path := cmp.Or(f.root, f.module)
	file, _ := os.Stat(path) // without it, isStored is false
	return &storedCopy{path, file}
}

func (c *storedCopy) isStored() bool {
	now, _ := os.Stat(c.path)
	return os.SameFile(c.file, now)
}
