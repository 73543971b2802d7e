package store

import (
	"cmp"
	"io/fs"
	"sync"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
)

// freshBlobs are those that this process has hashed on their way in, and not yet unpacked.
type freshBlobs struct {
	mu  sync.Mutex
	all map[digest.Digest]bool
}

func (f *freshBlobs) add(d digest.Digest) {
	const most = 4096
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.all == nil || len(f.all) >= most {
		f.all = map[digest.Digest]bool{}
	}
	f.all[d] = true
}

func (f *freshBlobs) take(d digest.Digest) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer delete(f.all, d)
	return f.all[d]
}

// checkSources keeps a blob that has decayed on disk from becoming a tree, and from
// failing every run as if it had been published so. It takes such blobs out of use,
// and then fails with fs.ErrNotExist.
func (s *Store) checkSources(sources []digest.Digest) (err error) {
	for _, d := range sources {
		if !storable(d) || s.fresh.take(d) {
			continue
		}
		if problem := fileProblem(Item{Kind: Blob, ID: d.String(), path: s.Path(d)}); problem != "" {
			damage := fault.New(fault.Integrity, "the stored copy of %s was damaged (%s), so now the %w", d, problem, fs.ErrNotExist).
				WithHint("run it again to fetch it afresh; `cap store verify` checks the rest")
			err = cmp.Or[error](s.retire(s.Path(d)), damage)
		}
	}
	return err
}
