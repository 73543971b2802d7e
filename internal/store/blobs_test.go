package store

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
)

func TestPutKeepsEveryByte(t *testing.T) {
	s := New(t.TempDir() + "/new/store")
	for _, size := range []int{0, 1, 256 << 10, 9<<20 + 1} {
		content := make([]byte, size)
		must(rand.NewChaCha8([32]byte{}).Read(content))
		want := digest.FromBytes(content)
		if got := must(s.Put(iotest.DataErrReader(bytes.NewReader(content)), want)); got != want || !s.Has(want) {
			t.Fatalf("%d bytes were stored as %s", size, got)
		}
		file := must(s.Open(want))
		if !bytes.Equal(must(io.ReadAll(ReadOnce(file))), content) {
			t.Errorf("%d bytes came back changed", size)
		}
		file.Close()
	}
	if mode := must(os.Stat(s.dir)).Mode().Perm(); mode != 0o700 {
		t.Errorf("the store has mode %v", mode)
	}
	wantScratch(t, s, 0)
}

func TestAFailedPutStoresNothing(t *testing.T) {
	s := New(t.TempDir())
	if _, err := s.Put(strings.NewReader("changed"), digest.FromString("wanted")); !fault.Is(err, fault.Integrity) {
		t.Error(err)
	}
	cutOff := io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrUnexpectedEOF))
	if _, err := s.Put(cutOff, ""); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Error(err)
	}
	if items := must(s.List()).Items; len(items) > 0 {
		t.Errorf("it holds %+v", items)
	}
	wantScratch(t, s, 0)
}

func TestAFullDiskComesWithAHint(t *testing.T) {
	_, err := New(t.TempDir()).Tree(t.Context(), "key", func(string) (Label, []Entry, error) {
		return Label{}, nil, &fs.PathError{Op: "write", Path: "1", Err: syscall.ENOSPC}
	})
	if !errors.Is(err, syscall.ENOSPC) || !strings.Contains(fault.From(err).Hint, "cap store gc") {
		t.Error(err)
	}
}

func TestOnlySHA256Digests(t *testing.T) {
	s := New(t.TempDir())
	hex := put(s, "x").Encoded()
	for _, d := range []digest.Digest{
		digest.Digest(hex), digest.Digest("sha256:" + strings.ToUpper(hex)), digest.Digest("sha256:../sha256/" + hex),
		digest.Digest("sha512:" + hex + hex), "sha256:", "md5:00",
	} {
		if _, err := s.Put(strings.NewReader("x"), d); !fault.Is(err, fault.Unsupported) {
			t.Errorf("Put as %s: %v", d, err)
		}
		s.Touch(d)
		if _, err := s.Open(d); !errors.Is(err, fs.ErrNotExist) || s.Has(d) {
			t.Errorf("Open of %s: %v", d, err)
		}
	}
}

func TestMemos(t *testing.T) {
	s := New(t.TempDir())
	if _, ok := s.Recall("key"); ok {
		t.Error("it recalls what it was never told")
	}
	for _, value := range []string{"first", "", "last"} {
		must(0, s.Remember("key", []byte(value)))
		if got, ok := s.Recall("key"); !ok || string(got) != value {
			t.Errorf("it recalls %q, %v for %q", got, ok, value)
		}
	}
	whole := must(os.ReadFile(s.memoPath("key")))
	for _, torn := range [][]byte{nil, whole[:len(whole)-1], make([]byte, len(whole)), make([]byte, 4)} {
		must(0, os.WriteFile(s.memoPath("key"), torn, 0o600))
		if got, ok := s.Recall("key"); ok {
			t.Errorf("it recalls %q from %q", got, torn)
		}
	}
}
