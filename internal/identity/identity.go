package identity

import "os"

// StandIn is the host uid and gid of guests that root starts. It lies in a range
// that neither distributions nor systemd hand out, and within the 65,536 ids of
// a container.
const StandIn = 65529

// Guest returns the host ids of a guest. Unpacked files belong to them, so a
// guest sees the same tree whoever started it.
func Guest() (uid, gid int) {
	if os.Geteuid() == 0 {
		return StandIn, StandIn
	}
	return os.Geteuid(), os.Getegid()
}
