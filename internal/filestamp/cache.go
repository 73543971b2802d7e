package filestamp

import (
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
	stamp Stamp
	value T
}

// Get calls read, unless the file is as it was before an earlier read that worked.
// Callers share the value, and must not change it.
func (c *Cache[T]) Get(path string, read func() (T, error)) (T, error) {
	if last, ok := c.known.Load(path); ok && last.(reading[T]).stamp == openedStamp(path) {
		return last.(reading[T]).value, nil
	}
	before, settled := settledStamp(path)
	value, err := read()
	if settled && err == nil {
		// A link that pointed elsewhere during the read could later be put back.
		if after, _ := settledStamp(path); after == before {
			c.known.Store(path, reading[T]{before, value})
		}
	}
	return value, err
}

// settledStamp does not open the file, which would release a named pipe's writer.
func settledStamp(path string) (_ Stamp, settled bool) {
	var file unix.Stat_t
	if unix.Stat(path, &file) != nil || file.Mode&unix.S_IFMT != unix.S_IFREG {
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
