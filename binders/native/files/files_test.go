package files_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binders/native/files"
	"github.com/capbroker/capbroker/internal/errtest"
	"github.com/capbroker/capbroker/internal/home"
	"github.com/capbroker/capbroker/isolation"
)

func call(verb string, r files.Request, mounts ...authority.Mount) (any, error) {
	input, _ := json.Marshal(r)
	return files.Functions()["files/"+verb].Run(context.Background(), &isolation.Job{Input: input, Mounts: mounts})
}

func ExampleFunctions() {
	_, err := call("read", files.Request{Path: "/data/file"})
	fmt.Println(err)
	// Output: /data/file: it is not a clean path inside a mount
}

var must = errtest.Check

func folder(t *testing.T) authority.Mount {
	mount := authority.Mount{Host: home.Locate(t.TempDir()), Guest: "/d", Writable: true}
	must(t, os.WriteFile(mount.Host+"/f", []byte("one\r\ntwo two\r\n"), 0o750))
	return mount
}

func TestEachChangeIsAtomicKeepsTheModeAndGivesDigests(t *testing.T) {
	dir := folder(t)
	file := authority.Mount{Host: dir.Host + "/f", Guest: "/f", Writable: true}
	for _, c := range []struct {
		verb string
		files.Request
		want string
	}{
		{"replace", files.Request{Find: "one\ntwo", Text: "1\ntwo"}, "1\r\ntwo two\r\n"},
		{"replace", files.Request{Find: "two", Text: "2", All: true}, "1\r\n2 2\r\n"},
		{"write", files.Request{Text: "a: 1\n"}, "a: 1\n"},
		{"append", files.Request{Text: "# end\n"}, "a: 1\n# end\n"},
		{"yaml-set", files.Request{Find: "a", Text: "2"}, "a: 2\n# end\n"},
	} {
		reader, err := os.Open(file.Host)
		must(t, err)
		c.Path = "/f"
		value, err := call(c.verb, c.Request, file)
		must(t, err)
		// Whoever had the file open still reads all of the old one.
		before, _ := digest.FromReader(reader)
		reader.Close()
		got, _ := os.ReadFile(file.Host)
		info, _ := os.Stat(file.Host)
		if change := value.(files.Change); string(got) != c.want || info.Mode() != 0o750 || change.Before != before || change.After != digest.FromBytes(got) {
			t.Errorf("%s: %q %v %+v", c.verb, got, info.Mode(), change)
		}
	}
	_, err := call("write", files.Request{Path: "/d/new/deep/g"}, dir)
	must(t, err)
	_, err = call("delete", files.Request{Path: "/f"}, file)
	must(t, err)
	if names, err := call("list", files.Request{Path: "/d"}, dir); fmt.Sprint(names, err) != "[new/] <nil>" {
		t.Error(names, err)
	}
}

func TestRefusals(t *testing.T) {
	dir := folder(t)
	must(t, os.Symlink("f", dir.Host+"/link"))
	must(t, os.Symlink(".", dir.Host+"/here"))
	must(t, syscall.Mkfifo(dir.Host+"/pipe", 0o600))
	must(t, os.WriteFile(dir.Host+"/latin", []byte("caf\xe9"), 0o600))
	must(t, os.WriteFile(dir.Host+"/huge", nil, 0o600))
	must(t, os.Truncate(dir.Host+"/huge", files.MostBytes+1))
	mounts := []authority.Mount{dir, {Host: dir.Host, Guest: "/ro"}, {Host: dir.Host + "/f", Guest: "/one", Writable: true}, {Host: dir.Host + "/here/f", Guest: "/swapped"}}
	for _, c := range [][4]string{
		{"read", "/d/../x", "", "clean path"}, {"read", "/dx", "", "inside a mount"}, {"read", "/one/latin", "", "not a folder"},
		{"read", "/d/link", "", "a link"}, {"write", "/d/here/f", "", "a link"}, {"read", "/d/pipe", "", "special"}, {"read", "/swapped", "", "not a folder"},
		{"write", "/ro/f", "", "read-only"}, {"delete", "/ro/f", "", "read-only"}, {"delete", "/d", "", "not empty"},
		{"read", "/d/latin", "", "not UTF-8"}, {"read", "/d/huge", "", "over 64 MiB"}, {"delete", "/d/absent", "", "no such file"},
		{"replace", "/d/f", "two", "2 times"}, {"replace", "/d/f", "three", "does not hold"}, {"replace", "/d/f", "", "empty"},
	} {
		if _, err := call(c[0], files.Request{Path: c[1], Find: c[2]}, mounts...); err == nil || !strings.Contains(err.Error(), c[3]) {
			t.Errorf("%s %s: %v", c[0], c[1], err)
		}
	}
}

func TestNoAppendIsLost(t *testing.T) {
	dir := folder(t)
	var writers sync.WaitGroup
	for range 16 {
		writers.Go(func() {
			if _, err := call("append", files.Request{Path: "/d/log", Text: "x"}, dir); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if got, _ := os.ReadFile(filepath.Join(dir.Host, "log")); len(got) != 16 {
		t.Errorf("%q", got)
	}
}
