package store

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/internal/filelock"
)

// Kind is what an item of the store is.
type Kind string

// The kinds of item.
const (
	Blob  Kind = "blob"  // verified bytes
	Layer Kind = "layer" // the unpacked files of one blob
	Root  Kind = "root"  // layers merged into a root file system
	Cache Kind = "cache" // a file under a CacheDir
	Memo  Kind = "memo"  // what Remember kept
)

// Item is the unit that is listed, verified and collected.
type Item struct {
	Kind Kind `json:"kind"`
	// ID is a blob's digest, and otherwise the item's name in the store.
	ID string `json:"id"`
	// Bytes is its space on disk, with the files that it shares.
	Bytes    int64           `json:"bytes"`
	LastUsed time.Time       `json:"lastUsed"`
	InUse    bool            `json:"inUse"`
	Sources  []digest.Digest `json:"sources,omitempty"`

	path   string
	tree   bool
	inodes []uint64
}

// Listing is all that a store holds.
type Listing struct {
	// Items has the most recently used first.
	Items []Item `json:"items"`
	// Bytes counts a shared file once.
	Bytes int64 `json:"bytes"`

	inodes map[uint64]inode
}

type inode struct {
	bytes int64
	names int
}

// List measures the store. It takes no Hold and delays no run.
func (s *Store) List() (Listing, error) {
	items, err := s.items()
	if err != nil {
		return Listing{}, err
	}
	listing := Listing{Items: items, inodes: map[uint64]inode{}}
	for i := range items {
		listing.measure(&items[i])
	}
	rank(items)
	return listing, nil
}

// rank finds what is in use, and puts the most recently used first.
func rank(items []Item) {
	for i, item := range items {
		items[i].InUse = item.tree && isLocked(item.path)
	}
	shareUse(items)
	// GC works from the end. Among equals, what is cheapest to get back is last.
	worth := []Kind{Memo, Blob, Cache, Layer, Root}
	slices.SortStableFunc(items, func(a, b Item) int {
		return cmp.Or(b.LastUsed.Compare(a.LastUsed), slices.Index(worth, a.Kind)-slices.Index(worth, b.Kind))
	})
}

// items finds every item, and leaves out what is slow to learn about it.
func (s *Store) items() ([]Item, error) {
	items := []Item{}
	for _, area := range []struct {
		dir  string
		kind Kind
	}{{blobsDir, Blob}, {treesDir, Root}, {cacheDir, Cache}, {memosDir, Memo}} {
		top := s.path(area.dir)
		err := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			var info fs.FileInfo
			if err == nil {
				info, err = entry.Info()
			}
			switch {
			case errors.Is(err, fs.ErrNotExist):
				return nil
			case err != nil || path == top || area.kind == Cache && info.IsDir():
				return err
			}
			items = append(items, describe(area.kind, path, path[len(top)+1:], info))
			if info.IsDir() {
				return fs.SkipDir
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return items, nil
}

func describe(kind Kind, path, name string, info fs.FileInfo) Item {
	item := Item{Kind: kind, ID: name, LastUsed: info.ModTime().UTC(), path: path, tree: kind == Root}
	switch kind {
	case Blob:
		item.ID = digest.NewDigestFromEncoded(digest.SHA256, name).String()
	case Root:
		if label, err := readLabel(path); err == nil {
			item.Kind, item.Sources = label.Kind, label.Sources
		}
	case Cache: // its owner marks nothing, but reads it
		if read := accessTime(statOf(info)); read.After(item.LastUsed) {
			item.LastUsed = read.UTC()
		}
	}
	return item
}

// measure passes over what vanishes meanwhile, or is hidden from its owner.
func (l *Listing) measure(item *Item) {
	seen := map[uint64]bool{}
	_ = filepath.WalkDir(item.path, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		info, err := entry.Info()
		if err != nil || seen[statOf(info).Ino] {
			return nil
		}
		number, bytes := statOf(info).Ino, statOf(info).Blocks*512
		seen[number] = true
		item.inodes = append(item.inodes, number)
		item.Bytes += bytes
		known := l.inodes[number]
		if known.names == 0 {
			known.bytes = bytes
			l.Bytes += bytes
		}
		known.names++
		l.inodes[number] = known
		return nil
	})
}

// forget takes an item's bytes off the total, but for those that others share.
func (l *Listing) forget(item Item) {
	for _, number := range item.inodes {
		known := l.inodes[number]
		if known.names--; known.names == 0 {
			l.Bytes -= known.bytes
		}
		l.inodes[number] = known
	}
}

func isLocked(path string) bool {
	l, err := acquire(path, os.O_RDONLY, filelock.TryExclusive)
	if err == nil {
		l.release()
	}
	return errors.Is(err, filelock.ErrBusy)
}

// shareUse passes the use of a tree on to its sources, and from those to their
// layers. A warm run marks only its root.
func shareUse(items []Item) {
	blobs := map[digest.Digest]*Item{}
	for i, item := range items {
		if item.Kind == Blob {
			blobs[digest.Digest(item.ID)] = &items[i]
		}
	}
	eachSource := func(visit func(tree, blob *Item)) {
		for i, item := range items {
			for _, source := range item.Sources {
				if blob := blobs[source]; blob != nil {
					visit(&items[i], blob)
				}
			}
		}
	}
	eachSource(func(tree, blob *Item) { blob.inheritUse(tree) })
	eachSource(func(tree, blob *Item) {
		if tree.Kind == Layer {
			tree.inheritUse(blob)
		}
	})
}

func (item *Item) inheritUse(from *Item) {
	item.InUse = item.InUse || from.InUse
	if from.LastUsed.After(item.LastUsed) {
		item.LastUsed = from.LastUsed
	}
}
