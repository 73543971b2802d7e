package filestamp

import (
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/internal/errtest"
)

// Opening a named pipe releases its writer, whose text would be lost to the real reader.
func TestANamedPipeIsLeftForItsReader(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	errtest.Check(t, unix.Mkfifo(path, 0o600))
	events, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	errtest.Check(t, err)
	defer unix.Close(events)
	_, err = unix.InotifyAddWatch(events, path, unix.IN_OPEN)
	errtest.Check(t, err)
	_, err = new(Cache[string]).Get(path, func() (string, error) { return "", nil })
	errtest.Check(t, err)
	if n, _ := unix.Read(events, make([]byte, 256)); n > 0 {
		t.Error("the cache opened it")
	}
}
