package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"slices"

	"github.com/opencontainers/go-digest"
	"golang.org/x/sync/errgroup"

	"github.com/capbroker/capbroker/internal/filelock"
)

// Verification is what Verify found.
type Verification struct {
	Checked int      `json:"checked"`
	Damaged []Damage `json:"damaged"`
}

// Damage is an item that Verify took out of use.
type Damage struct {
	Kind    Kind   `json:"kind"`
	ID      string `json:"id"`
	Problem string `json:"problem"`
}

// Verify compares blobs with their digests, trees with their inventories and
// memos with their checksums. It takes what is damaged out of use, so that the
// next run gets it afresh. A job that is running keeps the root it has.
func (s *Store) Verify(ctx context.Context) (Verification, error) {
	defer s.sweep()
	found := Verification{Damaged: []Damage{}}
	v := verifier{store: s}
	// Trees come second, when it is known which of their sources are damaged.
	for _, trees := range []bool{false, true} {
		items, err := s.items()
		if err != nil {
			return found, err
		}
		batch := slices.DeleteFunc(items, func(item Item) bool {
			return item.tree != trees || item.Kind == Cache
		})
		problems, err := v.all(ctx, batch)
		if err != nil {
			return found, err
		}
		found.Checked += len(batch)
		for i, problem := range problems {
			if problem != "" {
				found.Damaged = append(found.Damaged, Damage{batch[i].Kind, batch[i].ID, problem})
				v.damaged = append(v.damaged, digest.Digest(batch[i].ID))
			}
		}
	}
	return found, nil
}

type verifier struct {
	store   *Store
	checker checker
	damaged []digest.Digest
}

// all gives each item's problem, or the empty string.
func (v *verifier) all(ctx context.Context, items []Item) ([]string, error) {
	problems := make([]string, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, item := range items {
		group.Go(func() (err error) {
			if err = context.Cause(ctx); err != nil {
				return err
			}
			if item.tree {
				problems[i], err = v.tree(ctx, item)
			} else if problems[i] = fileProblem(item); problems[i] != "" {
				err = v.store.retire(item.path)
			}
			return err
		})
	}
	return problems, group.Wait()
}

// fileProblem finds none in what GC has removed meanwhile.
func fileProblem(item Item) string {
	file, err := os.Open(item.path)
	if errors.Is(err, fs.ErrNotExist) {
		return ""
	} else if err != nil {
		return errors.Unwrap(err).Error()
	}
	defer file.Close()
	if item.Kind == Memo {
		if _, _, whole := readMemo(file); !whole {
			return "it fails its checksum"
		}
		return ""
	}
	got, err := digest.FromReader(file)
	if err != nil {
		return "it cannot be read to its end"
	}
	if got.String() != item.ID {
		return "its bytes hash to " + got.String()
	}
	return ""
}

func (v *verifier) tree(ctx context.Context, item Item) (problem string, err error) {
	tree, err := acquire(item.path, os.O_RDONLY, filelock.Shared)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer tree.release()
	if i := slices.IndexFunc(item.Sources, func(d digest.Digest) bool { return slices.Contains(v.damaged, d) }); i >= 0 {
		problem = "it was made from the damaged blob " + item.Sources[i].String()
	} else if problem, err = v.checker.tree(ctx, item.path); problem == "" || err != nil {
		return "", err
	}
	return problem, v.store.retireTree(tree)
}
