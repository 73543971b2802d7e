package changes

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/observe"
)

func write(name, content string) error { return os.WriteFile(name, []byte(content), 0o644) }

func TestChanges(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	if err := errors.Join(write("same", "1"), write("disguised", "1"), write("gone", "1")); err != nil {
		t.Fatal(err)
	}
	old, _ := os.Stat("disguised")
	before := Before([]authority.Mount{{Host: dir, Guest: "/w", Writable: true}, {Host: dir, Guest: "/read-only"}}, "")
	if err := errors.Join(
		write("disguised", "2"), os.Chtimes("disguised", old.ModTime(), old.ModTime()), os.Remove("gone"),
		os.Mkdir("new", 0o755), os.Symlink("/etc/passwd", "new/link"), syscall.Mkfifo("pipe", 0o600),
		write("sparse", ""), os.Truncate("sparse", mostHashed+1),
	); err != nil {
		t.Fatal(err)
	}
	got, _ := before.Changes()
	if diff := cmp.Diff([]observe.FileChange{
		{Path: "/w/disguised", Change: "modified", Type: "file", Digest: digest.FromString("2"), Size: 1},
		{Path: "/w/gone", Change: "deleted", Type: "file"},
		{Path: "/w/new", Change: "created", Type: "folder"},
		{Path: "/w/new/link", Change: "created", Type: "symlink", Digest: digest.FromString("/etc/passwd"), Size: 11},
		{Path: "/w/pipe", Change: "created", Type: "other"},
		{Path: "/w/sparse", Change: "created", Type: "file", Size: mostHashed + 1},
	}, got); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyOnePathIsLookedAt(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	before := Before([]authority.Mount{{Host: dir, Guest: "/w", Writable: true}}, "/w/new/file")
	if err := errors.Join(os.Mkdir("new", 0o755), write("new/file", "1"), write("new/other", "1"), write("ne", "1")); err != nil {
		t.Fatal(err)
	}
	got, _ := before.Changes()
	if diff := cmp.Diff([]observe.FileChange{
		{Path: "/w/new", Change: "created", Type: "folder"},
		{Path: "/w/new/file", Change: "created", Type: "file", Digest: digest.FromString("1"), Size: 1},
	}, got); diff != "" {
		t.Error(diff)
	}
}

func TestEveryFolderIsScannedBeforeTheAnswer(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	var want, got []string
	for i := range 100 {
		folder := fmt.Sprintf("%d/%d", i/10, i%10)
		if err := errors.Join(os.MkdirAll(folder, 0o755), write(folder+"/same", ""), write(folder+"/gone", "")); err != nil {
			t.Fatal(err)
		}
		want = append(want, "deleted /w/"+folder+"/gone", "created /w/"+folder+"/new")
	}
	before := Before([]authority.Mount{{Host: dir, Guest: "/w", Writable: true}}, "")
	for i := range 100 {
		if err := os.Rename(fmt.Sprintf("%d/%d/gone", i/10, i%10), fmt.Sprintf("%d/%d/new", i/10, i%10)); err != nil {
			t.Fatal(err)
		}
	}
	listed, _ := before.Changes()
	for _, change := range listed {
		got = append(got, change.Change+" "+change.Path)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestListIsBounded(t *testing.T) {
	dir := t.TempDir()
	before := Before([]authority.Mount{{Host: dir, Guest: "/w", Writable: true}}, "")
	for i := range MostListed + 7 {
		if err := write(fmt.Sprint(dir, "/", i), ""); err != nil {
			t.Fatal(err)
		}
	}
	if listed, omitted := before.Changes(); len(listed) != MostListed || omitted != 7 {
		t.Errorf("%d listed, %d omitted", len(listed), omitted)
	}
}

func TestFolderThatCannotBeReadIsNotTakenForEmpty(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	if err := errors.Join(os.Mkdir("keep", 0o755), write("keep/a", "")); err != nil {
		t.Fatal(err)
	}
	before := Before([]authority.Mount{{Host: dir, Guest: "/w", Writable: true}}, "")
	if err := os.Chmod("keep", 0o300); err != nil {
		t.Fatal(err)
	}
	got, _ := before.Changes()
	want := observe.FileChange{Path: "/w/keep", Change: "unreadable", Type: "folder"}
	if os.Geteuid() == 0 {
		want.Change = "modified"
	}
	if err := os.Chmod("keep", 0o700); err != nil || len(got) != 1 || got[0] != want {
		t.Errorf("got %v, %v", got, err)
	}
}
