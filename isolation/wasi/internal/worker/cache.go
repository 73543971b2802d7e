package worker

import (
	"bytes"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/capbroker/capbroker/internal/filelock"
)

// cacheEntry is the folder that holds one module's compiled code. wazero checks
// only part of what it stores, and would jump to a damaged offset, so a seal
// over all of it, and over the module, is written last and checked first.
type cacheEntry struct {
	folder string
	module []byte
}

func (c cacheEntry) code() string { return filepath.Join(c.folder, "code") }
func (c cacheEntry) seal() string { return filepath.Join(c.folder, "seal") }

func (c cacheEntry) checksum() ([]byte, error) {
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	sum.Write(c.module)
	err := filepath.WalkDir(c.code(), func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(sum, io.MultiReader(strings.NewReader(entry.Name()), file))
		return err
	})
	return sum.Sum(nil), err
}

func (c cacheEntry) intact() bool {
	want, err := os.ReadFile(c.seal())
	if err != nil {
		return false
	}
	got, err := c.checksum()
	return err == nil && bytes.Equal(got, want)
}

// use calls compile with a folder that is either intact or empty. Workers that
// miss together take turns, so the first compiles and the rest load.
func (c cacheEntry) use(compile func(folder string, cached bool) error) error {
	if c.intact() {
		return compile(c.code(), true)
	}
	if err := os.MkdirAll(c.folder, 0o700); err != nil {
		return err
	}
	lock, err := os.Open(c.folder)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := filelock.Take(lock, filelock.Exclusive); err != nil {
		return err
	}
	if c.intact() {
		_ = lock.Close()
		return compile(c.code(), true)
	}
	if err := os.RemoveAll(c.code()); err != nil {
		return err
	}
	if err := compile(c.code(), false); err != nil {
		return err
	}
	// Without a seal, the next run only compiles again.
	if sum, err := c.checksum(); err == nil {
		_ = os.WriteFile(c.seal(), sum, 0o600)
	}
	return nil
}
