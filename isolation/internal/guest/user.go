package guest

import (
	"cmp"
	"os"

	securejoin "github.com/cyphar/filepath-securejoin"
	"github.com/moby/sys/user"

	"github.com/capbroker/capbroker/fault"
)

// Nobody is the uid and gid of a guest whose image names no other.
const Nobody = 65534

// User looks up the image's user in its root. The guest is never root, even in its
// own eyes; as it owns every file of the image, it loses nothing.
func User(root, name string) (uid, gid int, err error) {
	if name == "" || name == "root" {
		return Nobody, Nobody, nil
	}
	found, err := user.GetExecUserPath(name, &user.ExecUser{Gid: Nobody}, regularFile(root, "/etc/passwd"), regularFile(root, "/etc/group"))
	if err != nil {
		return 0, 0, fault.New(fault.Unsupported, "the image's USER is %q: %w", name, err).
			WithHint("give the image a numeric USER, or an entry for this one in /etc/passwd")
	}
	return cmp.Or(found.Uid, Nobody), cmp.Or(found.Gid, Nobody), nil
}

// regularFile is the host path of a guest's file, or "" for one that is absent or
// could stall its reader.
func regularFile(root, name string) string {
	const largest = 16 << 20
	file, _ := securejoin.SecureJoin(root, name)
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return ""
	}
	return file
}
