package filestamp

import (
	"errors"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// settling is the coarsest tick of a file system's clock. A file that is younger
// could change again and keep its stamp.
const settling = 2 * time.Second

// Cache spares a server from reading and decoding the same files on every call.
// It keeps every path that it is asked about. The zero value is ready.
type Cache[T any] struct{ known sync.Map }

type reading[T any] struct {
	// stamp is zero if there was no file.
	stamp Stamp
	value T
}

func (r reading[T]) holds(path string) bool {
	if r.stamp == (Stamp{}) {
		return isAbsent(path)
	}
	return r.stamp == openedStamp(path)
}

// Get calls read, unless the file is as it was before an earlier read that worked, or
// is still absent. Callers share the value, and must not change it.
func (c *Cache[T]) Get(path string, read func() (T, error)) (T, error) {
	if last, ok := c.known.Load(path); ok && last.(reading[T]).holds(path) {
		return last.(reading[T]).value, nil
	}
	// A file that came and went during the read has changed its folder.
	witness, kind := path, uint32(unix.S_IFREG)
	for isAbsent(witness) && witness != filepath.Dir(witness) {
		witness, kind = filepath.Dir(witness), unix.S_IFDIR
	}
	before, settled := settledStamp(witness, kind)
	present := witness == path
	value, err := read()
	// A link that pointed elsewhere during the read could later be put back.
	if settled && err == nil && At(witness) == before {
		if !present {
			before = Stamp{}
		}
		c.known.Store(path, reading[T]{before, value})
	}
	return value, err
}

// isAbsent is false for a link to nothing.
func isAbsent(path string) bool {
	var file unix.Stat_t
	return errors.Is(unix.Lstat(path, &file), unix.ENOENT)
}

// settledStamp does not open the file, which would release a named pipe's writer.
func settledStamp(path string, kind uint32) (_ Stamp, settled bool) {
	var file unix.Stat_t
	if unix.Stat(path, &file) != nil || uint32(file.Mode)&unix.S_IFMT != kind { //nolint:unconvert // it is narrower on macOS
		return Stamp{}, false
	}
	return stampOf(&file), clock().Sub(time.Unix(file.Ctim.Unix())) > settling
}

// openedStamp opens the file, since only that makes NFS ask its server. It is zero on an error.
func openedStamp(path string) Stamp {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return Stamp{}
	}
	defer unix.Close(fd)
	var file unix.Stat_t
	if unix.Fstat(fd, &file) != nil {
		return Stamp{}
	}
	return stampOf(&file)
}

var clock = time.Now
