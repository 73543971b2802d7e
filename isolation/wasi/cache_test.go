package wasi_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/capbroker/capbroker/internal/wasmtest"
	"github.com/capbroker/capbroker/isolation/wasi"
)

// cacheFiles gives the compiled code, and then its seal.
func cacheFiles(t *testing.T, cache string) (files []string) {
	t.Helper()
	must(t, filepath.WalkDir(cache, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	}))
	return files
}

func greetThrough(t *testing.T, cache string) {
	t.Helper()
	job := jobOf(t, wasmtest.Print("hello").Bytes())
	if result, err := wasi.New(cache).Run(t.Context(), job); err != nil || text(job.Stdout) != "hello" {
		t.Errorf("printed %q, with %+v, %v", job.Stdout, result, err)
	}
}

func expectWarm(t *testing.T, cache string) {
	t.Helper()
	files := cacheFiles(t, cache)
	if len(files) != 2 {
		t.Fatalf("the cache holds %q", files)
	}
	before, err := os.Stat(files[0])
	must(t, err)
	greetThrough(t, cache)
	if after, err := os.Stat(files[0]); err != nil || !after.ModTime().Equal(before.ModTime()) {
		t.Errorf("the module was compiled again: %v", err)
	}
}

func TestWorkersThatRaceFillTheCacheOnce(t *testing.T) {
	cache := t.TempDir()
	var racers sync.WaitGroup
	for range 12 {
		racers.Go(func() { greetThrough(t, cache) })
	}
	racers.Wait()
	expectWarm(t, cache)
}

func TestDamagedCacheHeals(t *testing.T) {
	cache := t.TempDir()
	greetThrough(t, cache)
	files := cacheFiles(t, cache)
	code, seal := files[0], files[1]
	sound, err := os.ReadFile(code)
	must(t, err)
	// The function offsets follow a magic word, a version and a count, and wazero does not check them.
	wrongOffset := []byte(string(sound))
	wrongOffset[7+int(sound[6])+4] ^= 0x10

	for name, damage := range map[string]func() error{
		"a wrong offset":       func() error { return os.WriteFile(code, wrongOffset, 0o600) },
		"cut short":            func() error { return os.Truncate(code, 20) },
		"collected":            func() error { return os.Remove(code) },
		"killed while writing": func() error { return os.Rename(code, code+".1.tmp") },
		"killed while sealing": func() error { return os.Truncate(seal, 0) },
	} {
		t.Run(name, func(t *testing.T) {
			must(t, damage())
			greetThrough(t, cache)
			if healed, _ := os.ReadFile(code); string(healed) != string(sound) {
				t.Error("the code was not restored")
			}
			expectWarm(t, cache)
		})
	}
}

func TestUnusableCacheCostsOnlyTime(t *testing.T) {
	greetThrough(t, wasmtest.File(t, "not a folder", nil))
}
