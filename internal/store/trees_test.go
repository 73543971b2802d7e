package store

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
)

func TestRacersFillATreeOnce(t *testing.T) {
	dir := t.TempDir()
	var fills atomic.Int32
	var racers sync.WaitGroup
	for range 32 {
		racers.Go(func() {
			s := New(dir)
			put(s, "the same blob")
			tree := must(s.Tree(t.Context(), "key", func(dir string) (Label, []Entry, error) {
				fills.Add(1)
				time.Sleep(10 * time.Millisecond)
				return sample("once", Label{})(dir)
			}))
			defer tree.Close()
			if got := contentOf(tree); got != "once" {
				t.Errorf("it holds %q", got)
			}
		})
	}
	if racers.Wait(); fills.Load() != 1 {
		t.Errorf("it was filled %d times", fills.Load())
	}
	wantScratch(t, New(dir), 0)
}

func TestAFailedFillLeavesNothing(t *testing.T) {
	s := New(t.TempDir())
	_, err := s.Tree(t.Context(), "key", func(dir string) (Label, []Entry, error) {
		must(0, errors.Join(os.MkdirAll(dir+"/shut/d", 0o700), os.Chmod(dir+"/shut", 0)))
		return Label{}, nil, os.ErrNotExist
	})
	if !errors.Is(err, os.ErrNotExist) {
		t.Error(err)
	}
	wantScratch(t, s, 0)
}

// damages are ways to spoil the sample tree at root.
var damages = map[string]func(root string) error{
	"content has changed": func(root string) error { return os.WriteFile(root+"/d/f", make([]byte, 3), 0) },
	"size has changed":    func(root string) error { return os.Truncate(root+"/d/f", 0) },
	"mode is":             func(root string) error { return os.Chmod(root+"/d", 0) },
	"no such file":        func(root string) error { return os.Remove(root + "/d/f") },
	"was added":           func(root string) error { return os.Mkdir(root+"/d/new", 0o700) },
	"target has changed":  func(root string) error { return errors.Join(os.Remove(root+"/l"), os.Symlink("d", root+"/l")) },
	"type has changed":    func(root string) error { return errors.Join(os.Remove(root+"/l"), os.Mkdir(root+"/l", 0o700)) },
	"inventory":           func(root string) error { return os.Truncate(root+"/../"+inventoryName, 20) },
}

func TestVerifyRetiresDamagedTrees(t *testing.T) {
	for problem, damage := range damages {
		s := New(t.TempDir())
		open(s, "sound", "old").Close()
		tree := open(s, "key", "old")
		tree.Close()
		must(0, damage(tree.Dir))
		found := must(s.Verify(t.Context()))
		if found.Checked != 2 || len(found.Damaged) != 1 || !strings.Contains(found.Damaged[0].Problem, problem) {
			t.Errorf("want %q, got %+v", problem, found)
		}
		wantScratch(t, s, 0)
		if got := contentOf(open(s, "key", "new")) + contentOf(open(s, "sound", "new")); got != "newold" {
			t.Errorf("after %q the trees hold %q", problem, got)
		}
	}
}

func TestVerifyRetiresABlobWithItsTrees(t *testing.T) {
	s := New(t.TempDir())
	bad, good := put(s, "bad"), put(s, "good")
	running := open(s, "key", "old", good, bad)
	mounted := must(os.OpenRoot(running.Dir))
	defer mounted.Close()
	must(0, s.Remember("memo", []byte("value")))
	must(0, errors.Join(os.WriteFile(s.Path(bad), []byte("bat"), 0), os.Truncate(s.memoPath("memo"), 6)))

	if found := must(s.Verify(t.Context())); len(found.Damaged) != 3 || s.Has(bad) || !s.Has(good) {
		t.Errorf("it found %+v", found)
	}
	if got := string(must(mounted.ReadFile("l"))) + contentOf(open(s, "key", "new")); got != "oldnew" {
		t.Errorf("the running job and the next see %q", got)
	}
	running.Close()
	put(s, "a later write")
	wantScratch(t, s, 0)
}

func rebooted(s *Store) *Store {
	return &Store{dir: s.dir, boot: func() (string, error) { return "a later boot", nil }}
}

func TestATreeThatAPowerCutToreIsFilledAgain(t *testing.T) {
	for problem, damage := range damages {
		s := New(t.TempDir())
		tree := open(s, "key", "old")
		tree.Close()
		must(0, damage(tree.Dir))
		if got := contentOf(open(rebooted(s), "key", "new")); got != "new" {
			t.Errorf("after %q it holds %q", problem, got)
		}
	}
}

func TestATreeThatSurvivesABootIsCheckedOnce(t *testing.T) {
	s := New(t.TempDir())
	open(s, "key", "old").Close()
	tree := open(rebooted(s), "key", "new")
	must(0, os.Remove(filepath.Join(tree.Dir, "..", inventoryName))) // a second check would fail
	if got := contentOf(open(rebooted(s), "key", "new")); got != "old" {
		t.Errorf("it holds %q", got)
	}
}

const victimEnv = "STORE_TEST_VICTIM"

// TestMain makes the test binary, on request, a process that stops in the
// middle of everything until it is killed.
func TestMain(m *testing.M) {
	dir := os.Getenv(victimEnv)
	if dir == "" {
		os.Exit(m.Run())
	}
	s := New(dir)
	release, running := must(s.Hold()), open(s, "running", "old")
	defer release()
	defer running.Close()
	must(s.Tree(context.Background(), "half", func(dir string) (Label, []Entry, error) {
		_, _, _ = sample("half", Label{})(dir)
		download, server := io.Pipe()
		go func() {
			fmt.Fprint(server, "half")
			fmt.Println("ready")
			_, _ = io.Copy(io.Discard, os.Stdin)
			os.Exit(1)
		}()
		_, err := s.Put(download, "")
		return Label{}, nil, err
	}))
}

func TestAKilledProcessLeavesNothingBehind(t *testing.T) {
	s := New(t.TempDir())
	victim := exec.Command(must(os.Executable()))
	victim.Env = append(os.Environ(), victimEnv+"="+s.dir)
	defer must(victim.StdinPipe()).Close()
	output := bufio.NewReader(must(victim.StdoutPipe()))
	must(0, victim.Start())
	must(output.ReadString('\n'))

	must(0, s.Remember("a write", nil))
	wantScratch(t, s, 2)
	if items := must(s.List()).Items; len(items) != 2 {
		t.Errorf("more than the memo and the running tree is visible: %+v", items)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
	defer cancel()
	if _, err := s.Tree(ctx, "half", sample("early", Label{})); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("it did not wait for the live process: %v", err)
	}

	must(0, victim.Process.Kill())
	_ = victim.Wait()
	tree := open(s, "half", "whole")
	if got := contentOf(tree); got != "whole" {
		t.Errorf("it holds %q", got)
	}
	tree.Close()
	wantScratch(t, s, 0)
	if done := must(s.GC(t.Context(), 0)); done.KeptBytes != 0 {
		t.Errorf("the dead process still holds something: %+v", done)
	}
}

func TestALayerIsNotMadeFromADamagedBlob(t *testing.T) {
	dir := t.TempDir()
	source := put(New(dir), "archive")
	later := New(dir)
	must(0, os.WriteFile(later.Path(source), []byte("archivE"), 0o600))
	_, err := later.Tree(t.Context(), "layer", sample("x", Label{Layer, []digest.Digest{source}}))
	if !errors.Is(err, fs.ErrNotExist) || later.Has(source) {
		t.Errorf("the error is %v, and the blob is kept: %t", err, later.Has(source))
	}
}
