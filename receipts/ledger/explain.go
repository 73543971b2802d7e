package ledger

import (
	"errors"
	"io/fs"
	"syscall"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/capbroker/capbroker/fault"
)

// explain gives any error of the ledger's a code and a next step.
func (l *Ledger) explain(err error) error {
	if err == nil || errors.Is(err, ErrClaimed) {
		return err
	}
	result := resultOf(err)
	switch result {
	// The statements are fixed, so only an altered database can reject one.
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT:
		err = fault.New(fault.Integrity, "%s is damaged: %w", l.path(databaseFile), err)
	}
	if known, ok := errors.AsType[*fault.Error](err); ok {
		if known.Code == fault.Integrity && known.Hint == "" {
			return known.WithHint("restore %s from a backup, or move it aside to keep the evidence and start a new log", l.dir)
		}
		return err
	}
	failure := fault.New(fault.Internal, "cannot use the receipt log in %s: %w", l.dir, err)
	switch {
	case isOutOfSpace(err), result == sqlite3.SQLITE_IOERR:
		return failure.WithHint("check that its disk has free space")
	case result == sqlite3.SQLITE_READONLY, result == sqlite3.SQLITE_CANTOPEN, errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return failure.WithHint("make that folder and its files writable by this user, or set CAP_HOME to another")
	case result == sqlite3.SQLITE_BUSY, errors.Is(err, errLockTimeout):
		return failure.WithHint("resume or end the process that has it open")
	}
	return failure
}

// resultOf is SQLite's primary result code, or 0 for an error that is not its own.
func resultOf(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code() & 0xff
	}
	return 0
}

func isOutOfSpace(err error) bool {
	return resultOf(err) == sqlite3.SQLITE_FULL || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// unreadable takes the error of reading a row. One that is not SQLite's own
// means that a column holds a value of the wrong type.
func unreadable(err error) error {
	if _, ok := errors.AsType[*sqlite.Error](err); ok {
		return err
	}
	return fault.New(fault.Integrity, "the receipt log has a row that cannot be read: %w", err)
}
