package ledger

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/internal/durable"
)

// The journal file holds a server's newest intents and signed receipts, until they are
// merged into the database. It has a mark, a spare byte, and then entries: each a length,
// a body and a MAC of that body and the MAC before. The first follows the seal of the
// database's head, so a merge voids them all at once. Writing it needs the folder's lock.
const (
	lengthBytes = 4
	// spareByte means nothing, and is written to wake the disk.
	spareByte  = len(mark{})
	firstEntry = spareByte + 1
	// journalBytes are written when the file is made, so that a sync changes no metadata.
	journalBytes = 256 << 10
)

// mark names the Ledger that may add entries, and may trust what it remembers of the log.
// Any other writer replaces it first. Zero names none.
type mark [8]byte

// journal is the open file. It is a bare descriptor, since an os.File costs more to make than it is used for.
type journal struct {
	fd    int
	owner mark
	// pending says that it may hold entries.
	pending bool
}

// openJournal gives nil if the log has never had one.
func (l *Ledger) openJournal(mode int) (*journal, error) {
	path := l.path(journalFile)
	fd, err := unix.Open(path, mode|unix.O_CLOEXEC, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	var start [firstEntry + lengthBytes]byte
	if _, err := unix.Pread(fd, start[:], 0); err != nil {
		_ = unix.Close(fd)
		return nil, &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return &journal{fd, mark(start[:spareByte]), binary.BigEndian.Uint32(start[firstEntry:]) != 0}, nil
}

// makeJournal leaves alone one that is there.
func (l *Ledger) makeJournal() error {
	if l.has(journalFile) {
		return nil
	}
	path := l.path(journalFile + draft)
	err := cmp.Or(os.WriteFile(path, make([]byte, journalBytes), 0o600), durable.Sync(path))
	if err != nil {
		_ = os.Remove(path)
		return err
	}
	return l.publish(journalFile)
}

func (j *journal) close() {
	if j != nil {
		_ = unix.Close(j.fd)
	}
}

func (j *journal) writeAt(data []byte, offset int) error {
	n, err := unix.Pwrite(j.fd, data, int64(offset))
	if err == nil && n < len(data) {
		return io.ErrShortWrite
	}
	return os.NewSyscallError("write the journal", err)
}

// claim needs no sync: what a mark vouches for is in memory, and is lost with the power too.
func (j *journal) claim(owner mark) error {
	if j == nil || j.owner == owner {
		return nil
	}
	j.owner = owner
	return j.writeAt(owner[:], 0)
}

// empty only spares readers a look at entries that a merge has made void.
func (j *journal) empty() {
	if j != nil && j.pending {
		_ = j.writeAt(make([]byte, lengthBytes), firstEntry)
	}
}

// add returns once the entries are on disk.
func (j *journal) add(entries []byte, offset int) error {
	if err := j.writeAt(entries, offset); err != nil {
		return err
	}
	return os.NewSyscallError("sync the journal", durable.SyncData(j.fd))
}

// appendEntry returns the entry's MAC too.
func appendEntry(to []byte, key *signingKey, previous, body []byte) (_, sum []byte) {
	sum = mac(key.sealKey, []byte("journal\n"), previous, body)
	to = binary.BigEndian.AppendUint32(to, uint32(len(body)))
	return append(append(to, body...), sum...), sum
}

// bodies lists the entries that follow a head. The first that does not was torn before
// it was acknowledged, or is left from before a merge.
func (j *journal) bodies(h *head) (all [][]byte, _ error) {
	if j == nil || !j.pending {
		return nil, nil
	}
	for offset, previous := firstEntry, h.seal; ; {
		var length [lengthBytes]byte
		if _, err := unix.Pread(j.fd, length[:], int64(offset)); err != nil {
			return nil, os.NewSyscallError("read the journal", err)
		}
		size := binary.BigEndian.Uint32(length[:])
		if size == 0 || size > journalBytes {
			return all, nil
		}
		entry := make([]byte, lengthBytes+size+sha256.Size)
		if _, err := unix.Pread(j.fd, entry, int64(offset)); err != nil {
			return nil, os.NewSyscallError("read the journal", err)
		}
		body := entry[lengthBytes:][:size]
		genuine, sum := appendEntry(nil, h.key, previous, body)
		if !hmac.Equal(entry, genuine) {
			return all, nil
		}
		all, offset, previous = append(all, body), offset+len(entry), sum
	}
}
