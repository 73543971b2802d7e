package filestamp

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// Of is empty for a file that cannot be found. Reproducible builds fix the
// modification time, so it covers the change time too.
func Of(path string) string {
	var file unix.Stat_t
	if unix.Stat(path, &file) != nil {
		return ""
	}
	return fmt.Sprint(file.Dev, file.Ino, file.Size, file.Mtim, file.Ctim)
}
