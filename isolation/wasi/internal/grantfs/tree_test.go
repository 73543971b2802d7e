package grantfs

import (
	"errors"
	"os"
	"testing"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/internal/home"
)

func TestOpenFollowsNoLinkInAGrantsPath(t *testing.T) {
	dir := home.Locate(t.TempDir())
	if err := errors.Join(
		os.MkdirAll(dir+"/real/inner", 0o700), os.WriteFile(dir+"/real/file", nil, 0o600),
		os.Symlink("real", dir+"/link"), os.Symlink("file", dir+"/real/alias"),
	); err != nil {
		t.Fatal(err)
	}
	for name, opens := range map[string]bool{
		"real": true, "real/inner": true, "real/file": true,
		"link": false, "link/inner": false, "link/file": false, "real/alias": false,
	} {
		if _, err := Open([]authority.Mount{{Host: dir + "/" + name, Guest: "/work/x"}}); (err == nil) != opens {
			t.Errorf("granting %s gave %v", name, err)
		}
	}
}
