package docker

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/isolation/internal/guest"
	"github.com/capbroker/capbroker/isolation/internal/wire"
)

// Through a virtual machine, only a modification time tells one folder from another.
func TestASharedGrantThatWasSwappedAndPutBackIsRefused(t *testing.T) {
	for _, moved := range []string{"", "/outer", "/outer/inner"} {
		dir := t.TempDir()
		host := dir + "/outer/inner"
		err := os.MkdirAll(host, 0o755)
		info, statErr := os.Lstat(host)
		if err := errors.Join(err, statErr); err != nil {
			t.Fatal(err)
		}
		g := &grants{before: map[string]os.FileInfo{}, stamps: map[string]string{}, shared: true}
		g.note(host, info)
		time.Sleep(20 * time.Millisecond) // file times go by the kernel's tick
		if err = os.WriteFile(host+"/output", nil, 0o644); moved != "" {
			err = errors.Join(err, os.Rename(dir+moved, dir+"/aside"), os.Rename(dir+"/aside", dir+moved))
		}
		if err != nil {
			t.Fatal(err)
		}
		err = g.check(guest.Grant{Mount: authority.Mount{Host: host}}, wire.Status{Modified: info.ModTime(), Readable: true}, 1)
		if (err == nil) != (moved == "") {
			t.Errorf("with %q moved: %v", moved, err)
		}
	}
}
