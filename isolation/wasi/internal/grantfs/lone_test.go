package grantfs

import (
	"errors"
	"os"
	"testing"

	wasi "github.com/tetratelabs/wazero/experimental/sys"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/internal/home"
)

// No worker takes part, as its Landlock would hide some of these where the kernel has it.
func TestAGrantedFileThatIsSwappedLeadsNowhere(t *testing.T) {
	for name, swap := range map[string]func(at string) error{
		"a link to a neighbour": func(at string) error { return os.Symlink("private/secret", at) },
		"a link to a folder":    func(at string) error { return os.Symlink("private", at) },
		"a dangling link":       func(at string) error { return os.Symlink("private/new", at) },
		"a folder":              func(at string) error { return os.Rename(at+".folder", at) },
	} {
		dir := home.Locate(t.TempDir())
		err := errors.Join(os.Mkdir(dir+"/private", 0o700), os.Mkdir(dir+"/file.folder", 0o700), os.WriteFile(dir+"/file", nil, 0o600),
			os.WriteFile(dir+"/private/secret", []byte("kept"), 0o600), os.WriteFile(dir+"/file.folder/secret", []byte("kept"), 0o600))
		granted, openErr := openGrant(authority.Mount{Host: dir + "/file", Guest: "/io/f", Writable: true})
		if err := errors.Join(err, openErr); err != nil {
			t.Fatal(err)
		}
		v := &view{grants: tree{granted}, base: "/io"}
		held, errno := v.OpenFile("f", wasi.O_RDWR, 0)
		if err := errors.Join(os.Remove(dir+"/file"), swap(dir+"/file")); err != nil || errno != 0 {
			t.Fatal(err, errno)
		}
		for _, at := range []string{"f", "f/secret"} {
			for attempt, errno := range map[string]wasi.Errno{
				"read":      second(v.OpenFile(at, wasi.O_RDONLY, 0)),
				"write":     second(v.OpenFile(at, wasi.O_WRONLY|wasi.O_CREAT|wasi.O_TRUNC, 0)),
				"stat":      second(v.Stat(at)),
				"lstat":     second(v.Lstat(at)),
				"readlink":  second(v.Readlink(at)),
				"touch":     v.Utimens(at, 1, 1),
				"touch, fd": held.Utimens(1, 1),
				"mkdir":     v.Mkdir(at+"/made", 0),
				"unlink":    v.Unlink(at),
			} {
				if errno == 0 {
					t.Errorf("swapped for %s: %s %s worked", name, attempt, at)
				}
			}
		}
	}
}

func second[T any](_ T, errno wasi.Errno) wasi.Errno { return errno }
