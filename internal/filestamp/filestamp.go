package filestamp

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// Stamp is comparable. Reproducible builds fix the modification time, so it covers
// the change time too.
type Stamp struct {
	device, inode     uint64
	size              int64
	modified, changed unix.Timespec
}

// At is zero for a file that cannot be found.
func At(path string) Stamp {
	var file unix.Stat_t
	if unix.Stat(path, &file) != nil {
		return Stamp{}
	}
	return stampOf(&file)
}

// Of is At as text, which is empty for a file that cannot be found. Stored cache keys hold it.
func Of(path string) string {
	s := At(path)
	if s == (Stamp{}) {
		return ""
	}
	return fmt.Sprintf("%d %d %d {%d %d} {%d %d}", s.device, s.inode, s.size, s.modified.Sec, s.modified.Nsec, s.changed.Sec, s.changed.Nsec)
}

func stampOf(file *unix.Stat_t) Stamp {
	return Stamp{uint64(file.Dev), file.Ino, file.Size, file.Mtim, file.Ctim} //nolint:unconvert // it is narrower on macOS
}
