package store

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/internal/filelock"
)

// The parts of a tree's folder. The lock is on the folder itself, which a guest
// cannot reach.
const (
	filesName     = "root"
	labelName     = "label.json"
	inventoryName = "inventory"
	trustName     = "trust"
)

// Trees are never synced. The trust link of a new one names the boot that wrote
// it, during which the page cache vouches for every byte. A later boot compares
// it with its inventory once, and then either retires it or links to onDisk.
const onDisk = "on-disk"

// Tree is a folder of files that never changes. GC spares it until it is closed.
type Tree struct {
	Dir  string
	lock *lock
}

// Close lets GC have the tree.
func (t *Tree) Close() error {
	t.lock.release()
	return nil
}

// Label says what a tree is.
type Label struct {
	Kind Kind `json:"kind"`
	// Sources are the blobs that it was made from. Using the tree counts as
	// using them, and damage to one of them condemns it.
	Sources []digest.Digest `json:"sources"`
}

// A Filler writes a tree into the empty folder dir, and lists all that it wrote.
// It gives the label even if it fails.
type Filler func(dir string) (Label, []Entry, error)

// Tree opens the tree that key names, and has it filled first if there is none.
// Of all the processes that ask at once, one fills it and the others wait.
func (s *Store) Tree(ctx context.Context, key string, fill Filler) (*Tree, error) {
	id := digest.FromString(key).Encoded()
	for wait := time.Millisecond; ; wait = min(2*wait, 16*time.Millisecond) {
		tree, err := s.openTree(ctx, id)
		if !errors.Is(err, fs.ErrNotExist) {
			return tree, err
		}
		if err := s.prepareScratch(); err != nil {
			return nil, s.explain(err)
		}
		stage, err := s.scratchFolder(id)
		switch {
		case lostRace(err):
			err = pause(ctx, wait)
		case err == nil:
			err = s.commitTree(ctx, stage.Name(), id, fill)
			stage.discard()
		}
		if err != nil {
			return nil, s.explain(err)
		}
	}
}

func (s *Store) openTree(ctx context.Context, id string) (*Tree, error) {
	l, err := acquire(s.path(treesDir, id), os.O_RDONLY, filelock.Shared)
	if err != nil {
		return nil, err
	}
	if err := s.establishTrust(ctx, l); err != nil {
		l.release()
		return nil, err
	}
	markUsed(l.Name(), l.info.ModTime())
	return &Tree{Dir: filepath.Join(l.Name(), filesName), lock: l}, nil
}

// establishTrust fails with fs.ErrNotExist if it has retired the tree.
func (s *Store) establishTrust(ctx context.Context, tree *lock) error {
	link := filepath.Join(tree.Name(), trustName)
	trust, _ := os.Readlink(link) // no link, no trust
	if trust == onDisk {
		return nil
	}
	boot, err := s.boot()
	if err != nil {
		return errors.New("identify this boot: " + err.Error()) // not wrapped: the tree does exist
	}
	if trust == boot {
		return nil
	}
	damage, err := new(checker).tree(ctx, tree.Name())
	if err != nil {
		return err
	}
	if damage != "" {
		if err := s.retireTree(tree); err != nil {
			return err
		}
		return fs.ErrNotExist
	}
	// If this fails, the tree is only checked again.
	_ = os.Symlink(onDisk, link+".new")
	_ = os.Rename(link+".new", link)
	return nil
}

// retireTree leaves alone a fresh tree that has taken this one's place.
func (s *Store) retireTree(tree *lock) error {
	if _, err := tree.inPlace(); err != nil {
		return nil
	}
	return s.retire(tree.Name())
}

func (s *Store) commitTree(ctx context.Context, stage, id string, fill Filler) error {
	if _, err := os.Lstat(s.path(treesDir, id)); err == nil {
		return nil // the process that had the stage before has just finished
	}
	// A process that died since the sweep may have left its work here.
	for _, part := range []string{filesName, trustName} {
		if err := removeAll(filepath.Join(stage, part)); err != nil {
			return err
		}
	}
	boot, err := s.boot()
	if err != nil {
		return err
	}
	files := filepath.Join(stage, filesName)
	if err := os.Mkdir(files, 0o700); err != nil {
		return err
	}
	label, entries, err := fill(files)
	// A root is made from layers, which have been through this.
	if ctx.Err() == nil && (err != nil || label.Kind == Layer) {
		err = cmp.Or(s.checkSources(label.Sources), err)
	}
	if err != nil {
		return err
	}
	if err := writeInventory(stage, label, entries); err != nil {
		return err
	}
	if err := os.Symlink(boot, filepath.Join(stage, trustName)); err != nil {
		return err
	}
	return publish(stage, s.path(treesDir, id))
}
