package ledger

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

// An entry's body is a receipt's record as it is stored, or else a line of
// "intent SLOT ID" and then that intent.
const intentEntry = "intent "

func intentBody(slot int, id string, payload []byte) []byte {
	return slices.Concat([]byte(intentEntry+strconv.Itoa(slot)+" "+id+"\n"), payload)
}

// replay puts the journal's entries in the database, as the first part of a transaction.
func (j *journal) replay(tx querier, h *head) error {
	bodies, err := j.bodies(h)
	for i := 0; err == nil && i < len(bodies); i++ {
		err = replayEntry(tx, h, bodies[i])
	}
	return err
}

func replayEntry(tx querier, h *head, body []byte) error {
	if rest, isIntent := bytes.CutPrefix(body, []byte(intentEntry)); isIntent {
		line, payload, _ := bytes.Cut(rest, []byte("\n"))
		number, id, _ := strings.Cut(string(line), " ")
		slot, err := strconv.Atoi(number)
		if err != nil {
			return fmt.Errorf("read an intent of the journal: %w", err)
		}
		return h.addIntent(tx, slot, id, payload)
	}
	record, err := receipts.ParseRecord(body)
	if err != nil {
		return fmt.Errorf("read a record of the journal: %w", err)
	}
	return h.addRecord(tx, record.ID, body)
}

// mergeAfter is how long a receipt stays in the journal if nobody reads the log.
const mergeAfter = 20 * time.Millisecond

func (l *Ledger) mergeLater() {
	if l.merging == nil {
		// What fails here is left to the next write or read, which reports it.
		l.merging = time.AfterFunc(mergeAfter, func() { _ = l.merge() })
	}
	l.merging.Reset(mergeAfter)
}

// merge is a transaction with no change of its own, if the journal may hold entries.
func (l *Ledger) merge() error {
	j, err := l.openJournal(unix.O_RDONLY)
	if j.close(); err != nil || j == nil || !j.pending {
		return err
	}
	return l.write(&change{trim: true, apply: func(querier, *head) error { return nil }})
}

// settle comes before a read of receipts, so that it sees every one that has been acknowledged.
func (l *Ledger) settle() error {
	err := l.merge()
	if err == nil || !l.readOnly && !isOutOfSpace(err) {
		return err
	}
	// Its keeper may be alive, and able to do what this process cannot.
	var first []byte
	for range 10 {
		seal, waiting, err := l.unmerged()
		if err != nil || !waiting || first != nil && !bytes.Equal(seal, first) {
			return err
		}
		first = seal
		time.Sleep(mergeAfter)
	}
	return fault.New(fault.Unavailable, "the newest receipts are still in %s, and cannot be moved to the database: %w", l.path(journalFile), err).
		WithHint("give the folder free space and the right to be written, or read a copy of it that has both")
}

func (l *Ledger) settledHead() (*head, error) {
	if err := l.settle(); err != nil {
		return nil, err
	}
	return l.readHead(l.db)
}

// unmerged reports whether the journal holds receipts, and the seal of the head that they follow.
func (l *Ledger) unmerged() (seal []byte, waiting bool, _ error) {
	h, err := l.readHead(l.db)
	if err != nil {
		return nil, false, err
	}
	j, err := l.openJournal(unix.O_RDONLY)
	if err != nil {
		return nil, false, err
	}
	defer j.close()
	bodies, err := j.bodies(h)
	return h.seal, slices.ContainsFunc(bodies, func(body []byte) bool { return !bytes.HasPrefix(body, []byte(intentEntry)) }), err
}
