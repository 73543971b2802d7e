package ledger

import (
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/filelock"
)

// The names in a ledger's folder.
const (
	databaseFile = "ledger.db"
	keyFile      = "ledger.key"
	nextKeyFile  = "ledger.key.next"
	countFile    = "ledger.count"
	journalFile  = "ledger.journal"
	slotsFolder  = "live"
)

// format is the newest that this release knows. It is format 1 with a journal, which
// a release that knows of none must not write past.
const format = 2

// Ledger is an open log. Its methods are safe for concurrent use.
type Ledger struct {
	dir      string
	readOnly bool
	// key is that of the newest head read, which is where writes take theirs from.
	key      atomic.Pointer[signingKey]
	rotating sync.Mutex
	db       *sql.DB
	signed   signedRecords

	// mark is zero unless this Ledger keeps a journal.
	mark   mark
	tip    atomic.Pointer[tip]
	issued issuedIDs
	syncs  syncs

	writing sync.Mutex // held through each transaction
	merging *time.Timer
	closed  bool

	mu sync.Mutex
	// queue has the changes that wait for the next transaction.
	queue []*change
	// slots has the locked file of each intent that this Ledger began, by id.
	slots map[string]*os.File
}

// Open opens the log in dir, making it and its signing key on first use. In a
// folder that cannot be written, the log can still be read and verified.
func Open(dir string) (*Ledger, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	l := &Ledger{dir: dir, slots: map[string]*os.File{}}
	if err := l.open(); err != nil {
		return nil, l.explain(err)
	}
	// A process's first Ed25519 operation builds tables for over a millisecond.
	// Recover and Begin need none, so this is done by the time of Append.
	go l.key.Load().pair() //nolint:errcheck // whoever needs the pair gets the same result
	return l, nil
}

func (l *Ledger) open() error {
	if !l.has(keyFile) {
		if err := l.create(); err != nil {
			return err
		}
	}
	// SQLite would take an empty file for a new database.
	if info, err := os.Stat(l.path(databaseFile)); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return fault.New(fault.Integrity, "%s is missing or empty, but its signing key is there", l.path(databaseFile))
	}
	l.readOnly = unix.Access(l.dir, unix.W_OK) != nil
	l.db = openDatabase(l.path(databaseFile), l.accessMode())
	_, err := l.checkFormat(l.db)
	if err == nil {
		err = l.loadKey()
	}
	if err != nil {
		_ = l.db.Close()
	}
	return err
}

func (l *Ledger) accessMode() string {
	switch {
	case !l.readOnly:
		return "mode=rw"
	case l.has(databaseFile + "-wal"):
		return "mode=ro"
	default:
		// Otherwise SQLite would need to make the write-ahead log.
		return "mode=ro&immutable=1"
	}
}

func (l *Ledger) checkFormat(in querier) (found int, _ error) {
	if err := in.QueryRow("PRAGMA user_version").Scan(&found); err != nil {
		return 0, err
	}
	if found > format {
		return 0, fault.New(fault.Unsupported, "%s has format %d, and this release of cap reads up to format %d", l.path(databaseFile), found, format).
			WithHint("upgrade cap")
	}
	if found < 1 {
		return 0, fault.New(fault.Integrity, "%s is not a receipt log", l.path(databaseFile))
	}
	return found, nil
}

// Close releases the log. Intents that are still open are left to Recover.
func (l *Ledger) Close() error {
	if l.mark != (mark{}) {
		_ = l.merge() // or else whoever next uses the log does
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	if l.closed = true; l.merging != nil {
		l.merging.Stop()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, file := range l.slots {
		filelock.Release(file)
	}
	clear(l.slots)
	return l.explain(l.db.Close())
}

func (l *Ledger) path(name string) string { return l.dir + "/" + name }

func (l *Ledger) has(name string) bool {
	_, err := os.Lstat(l.path(name))
	return err == nil
}
