package store

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/internal/errtest"
)

func must[T any](value T, err error) T { return errtest.Must(value, err) }

func put(s *Store, content string) digest.Digest {
	return must(s.Put(strings.NewReader(content), ""))
}

// sample fills a tree with the file d/f and the symlink l.
func sample(content string, label Label) Filler {
	return func(dir string) (Label, []Entry, error) {
		must(0, os.Mkdir(dir+"/d", 0o700))
		must(0, os.Symlink("d/f", dir+"/l"))
		file := must(os.OpenFile(dir+"/d/f", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600))
		defer file.Close()
		size, sum, err := CopySum(file, strings.NewReader(content))
		return label, []Entry{
			{Path: "d", Mode: fs.ModeDir | 0o700},
			{Path: "d/f", Mode: 0o600, Size: size, Sum: sum},
			{Path: "l", Mode: fs.ModeSymlink, Target: "d/f"},
		}, err
	}
}

// open gives the tree of this key, which holds content if it had to be filled.
func open(s *Store, key, content string, sources ...digest.Digest) *Tree {
	return must(s.Tree(context.Background(), key, sample(content, Label{Root, sources})))
}

func contentOf(tree *Tree) string { return string(must(os.ReadFile(tree.Dir + "/l"))) }

func age(path string, by time.Duration) {
	must(0, os.Chtimes(path, time.Now().Add(-by), time.Now().Add(-by)))
}

func wantScratch(t *testing.T, s *Store, count int) {
	t.Helper()
	if left := must(filepath.Glob(s.path(scratchDir, "*"))); len(left) != count {
		t.Errorf("the scratch folder holds %q, not %d items", left, count)
	}
}
