package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/durable"
	"github.com/capbroker/capbroker/internal/filelock"
	"github.com/capbroker/capbroker/receipts"
)

// A rotation has three steps: the new key is synced under nextKeyFile; one commit
// appends the record and seals the head with the new key; that file replaces
// keyFile. The seal alone says which key is in force, so a crash between steps
// loses nothing, and other processes learn of a rotation when they read the head.

// RotateKey hands the log over to a new signing key, and deletes the old secret.
func (l *Ledger) RotateKey(actor string) (receipts.KeyRotation, error) {
	// Two in one transaction would put a key in place before it is committed.
	l.rotating.Lock()
	defer l.rotating.Unlock()
	rotation, err := l.commitRotation(actor)
	if err != nil {
		return receipts.KeyRotation{}, err
	}
	return rotation, l.explain(l.finishRotation())
}

func (l *Ledger) commitRotation(actor string) (rotation receipts.KeyRotation, err error) {
	err = l.writeFacts(func(tx querier, h *head) error {
		if err := l.promote(h.key); err != nil {
			return err
		}
		retired, err := h.key.publicKeys()
		if err != nil {
			return err
		}
		next, err := writeKey(l.path(nextKeyFile), h.key.origin, retired...)
		if err != nil {
			return err
		}
		pair, err := next.pair()
		if err != nil {
			return err
		}
		if err := durable.Sync(l.dir); err != nil {
			return err
		}
		rotation = receipts.KeyRotation{Retired: retired[len(retired)-1], Next: pair.public, Actor: actor, At: time.Now().UTC()}
		if err := l.appendFact(tx, h, receipts.KindKeyRotation, strconv.Itoa(len(retired)), rotation); err != nil {
			return err
		}
		h.key = next
		return nil
	})
	return rotation, err
}

func (l *Ledger) finishRotation() error {
	folder, err := lockFolder(l.dir)
	if err != nil {
		return err
	}
	defer filelock.Release(folder)
	h, err := l.readHead(l.db)
	if err != nil {
		return err
	}
	// Were the write-ahead log then lost, what remained would need the old secret.
	if _, err := l.db.Exec("PRAGMA wal_checkpoint(PASSIVE)"); err != nil {
		return err
	}
	return l.promote(h.key)
}

// promote gives the key in force its proper name, if it is still under
// nextKeyFile. The caller holds the folder's lock.
func (l *Ledger) promote(inForce *signingKey) error {
	next, err := readKey(l.path(nextKeyFile))
	switch {
	case errors.Is(err, fs.ErrNotExist), fault.Is(err, fault.Integrity):
		return nil
	case err != nil || !bytes.Equal(next.sealKey, inForce.sealKey):
		return err
	}
	if err := os.Rename(l.path(nextKeyFile), l.path(keyFile)); err != nil {
		return err
	}
	return durable.Sync(l.dir)
}

// loadKey finds the key in force, and finishes a rotation that was cut short.
func (l *Ledger) loadKey() error {
	key, err := readKey(l.path(keyFile))
	if err != nil {
		return err
	}
	l.key.Store(key)
	h, err := l.readHead(l.db)
	if err != nil || h.key == key || l.readOnly {
		return err
	}
	return l.finishRotation()
}

// followRotation is for a head that the key in memory did not seal. It returns
// a head, perhaps a newer one, and the key on disk that sealed it.
func (l *Ledger) followRotation(from querier, row *headRow) (*signingKey, *headRow, error) {
	for {
		// In this order, a key that is being renamed is seen under one of its names.
		key, err := readKey(l.path(nextKeyFile))
		if err != nil || !key.sealed(row) {
			if key, err = readKey(l.path(keyFile)); err != nil {
				return nil, nil, err
			}
		}
		if key.sealed(row) {
			l.key.Store(key)
			return key, row, nil
		}
		// A further rotation may have deleted the key since the row was read.
		again, err := readHeadRow(from)
		if err != nil {
			return nil, nil, err
		}
		if bytes.Equal(again.seal, row.seal) {
			return nil, nil, l.brokenSeal(key, row)
		}
		row = again
	}
}

// brokenSeal tells a bad key from a bad head.
func (l *Ledger) brokenSeal(key *signingKey, row *headRow) error {
	pair, err := key.pair()
	if err != nil {
		return err
	}
	if !strings.Contains(row.checkpoint, key.origin) {
		return fault.New(fault.Integrity, "%s is not the key that signed this receipt log", l.path(keyFile))
	}
	_, err = note.Open([]byte(row.checkpoint), note.VerifierList(pair.verifier))
	if _, byAnother := errors.AsType[*note.UnverifiedNoteError](err); byAnother {
		return fault.New(fault.Integrity, "the receipt log's checkpoint is not by the key in %s: a key rotation lies between them", l.path(keyFile)).
			WithHint("restore the key and the database from the same backup")
	}
	return fault.New(fault.Integrity, "the receipt log's checkpoint or its list of open intents has been altered")
}

// readRotation returns the stored record that retired the nth key, counting from 1.
func (l *Ledger) readRotation(n int, into *receipts.KeyRotation) ([]byte, error) {
	rows, err := factRows(l.db, receipts.KindKeyRotation, strconv.Itoa(n))
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 || rows[0].id != factID(receipts.KindKeyRotation, strconv.Itoa(n)) {
		return nil, fault.New(fault.Integrity, "the record of the log's key rotation %d is missing", n)
	}
	record, err := l.authenticate(rows[0])
	if err != nil {
		return nil, err
	}
	return rows[0].record, json.Unmarshal(record.Payload, into)
}
