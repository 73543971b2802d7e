package ledger

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/durable"
	"github.com/capbroker/capbroker/internal/filelock"
	"github.com/capbroker/capbroker/receipts"
)

// draft ends the name of a file that create has not put in place yet.
const draft = ".new"

// create makes the key and the empty log, unless another process just has. The
// key takes its name last. So a key without a database, or a database without
// a key or a draft of one, is never the work of a crash: something was lost.
func (l *Ledger) create() error {
	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return err
	}
	folder, err := lockFolder(l.dir)
	if err != nil {
		return err
	}
	defer filelock.Release(folder)
	if l.has(keyFile) {
		return nil
	}
	if !l.has(databaseFile) {
		if err := l.writeDrafts(); err != nil {
			_ = l.removeDrafts() // or the next try will
			return err
		}
		if err := l.publish(databaseFile); err != nil {
			return err
		}
	}
	if !l.has(keyFile + draft) {
		return fault.New(fault.Integrity, "the receipt log's signing key, %s, is missing", l.path(keyFile))
	}
	return errors.Join(l.publish(keyFile), durable.Sync(filepath.Dir(l.dir)))
}

// removeDrafts is for a folder that has neither a key nor a database.
func (l *Ledger) removeDrafts() error {
	database := databaseFile + draft
	for _, stale := range []string{
		keyFile + draft, database, database + "-journal", database + "-wal", database + "-shm",
		databaseFile + "-wal", databaseFile + "-shm", countFile,
	} {
		if err := os.Remove(l.path(stale)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (l *Ledger) writeDrafts() error {
	if err := l.removeDrafts(); err != nil {
		return err
	}
	database := databaseFile + draft
	key, err := writeKey(l.path(keyFile+draft), "cap/"+receipts.NewID())
	if err != nil {
		return err
	}
	// SQLite gives its other files the mode of this one.
	if err := os.WriteFile(l.path(database), nil, 0o600); err != nil {
		return err
	}
	empty := head{key: key}
	if err := empty.sign(); err != nil {
		return err
	}
	// Nothing reads a draft, so it needs no journal and one sync at the end.
	db := openDatabase(l.path(database), "mode=rw&_pragma=journal_mode(OFF)")
	_, err = db.Exec("PRAGMA synchronous = OFF;" + schemaSQL)
	if err == nil {
		err = empty.write(db)
	}
	if err == nil {
		_, err = db.Exec(stampSQL)
	}
	return errors.Join(err, db.Close(), durable.Sync(l.path(database)), durable.Sync(l.dir))
}

func (l *Ledger) publish(name string) error {
	if err := os.Rename(l.path(name+draft), l.path(name)); err != nil {
		return err
	}
	return durable.Sync(l.dir)
}
