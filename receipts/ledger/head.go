package ledger

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

// head is all that a write builds on. It is sealed, and nothing else in the
// database goes into a signature, so a write can never make damage look genuine.
// Only the newest is kept: an older one would let a truncated log verify.
type head struct {
	tree       receipts.Tree
	checkpoint string
	intents    []intent
	// key sealed this head, and is the only one that may sign what follows it.
	key *signingKey
	// seal is the stored row's.
	seal []byte
	// end is one past the last position in the records table. It is not sealed.
	end int64
}

// headRow is a head as it is stored.
type headRow struct {
	size       int64
	edge       []byte // Tree.Edge, then Tree.Last
	checkpoint string
	intents    string // a line of "slot id digest" for each
	seal       []byte
	end        int64
}

func readHeadRow(from querier) (*headRow, error) {
	var row headRow
	found := from.QueryRow(readHeadSQL)
	if err := found.Err(); err != nil {
		return nil, err
	}
	err := found.Scan(&row.size, &row.edge, &row.checkpoint, &row.intents, &row.seal, &row.end)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, fault.New(fault.Integrity, "the receipt log's checkpoint has been removed")
	}
	if err != nil {
		return nil, unreadable(err)
	}
	return &row, nil
}

func (l *Ledger) readHead(from querier) (*head, error) {
	key := l.key.Load()
	row, err := readHeadRow(from)
	if err == nil && !key.sealed(row) {
		key, row, err = l.followRotation(from, row)
	}
	if err != nil {
		return nil, err
	}
	h := head{key: key, seal: row.seal, end: row.end}
	for hash := range slices.Chunk(row.edge, tlog.HashSize) {
		h.tree.Edge = append(h.tree.Edge, tlog.Hash(hash))
	}
	last := len(h.tree.Edge) - 1
	h.tree = receipts.Tree{Size: row.size, Edge: h.tree.Edge[:last], Last: h.tree.Edge[last]}
	h.checkpoint = row.checkpoint
	for line := range strings.Lines(row.intents) {
		fields := strings.Fields(line)
		slot, err := strconv.Atoi(fields[0])
		if err != nil {
			return nil, err
		}
		h.intents = append(h.intents, intent{slot: slot, id: fields[1], digest: fields[2]})
	}
	return &h, nil
}

// checkEnd finds records that were cut from the end of the log, or added to it.
func (h *head) checkEnd() error {
	switch {
	case h.end < h.tree.Size:
		return receipts.BadRecord(max(h.end, 0), "it is missing")
	case h.end > h.tree.Size:
		return receipts.BadRecord(h.end-1, "the checkpoint does not cover it")
	}
	return nil
}

// sign brings the checkpoint up to date with the tree.
func (h *head) sign() error {
	pair, err := h.key.pair()
	if err != nil {
		return err
	}
	checkpoint, err := h.tree.Checkpoint(pair.signer)
	h.checkpoint = string(checkpoint)
	return err
}

func (h *head) write(to querier) error {
	row := headRow{size: h.tree.Size, checkpoint: h.checkpoint}
	for _, hash := range h.tree.Edge {
		row.edge = append(row.edge, hash[:]...)
	}
	row.edge = append(row.edge, h.tree.Last[:]...)
	var lines []byte
	for _, open := range h.intents {
		lines = fmt.Appendf(lines, "%d %s %s\n", open.slot, open.id, open.digest)
	}
	row.intents = string(lines)
	h.seal = h.key.seal(&row)
	_, err := to.Exec(writeHeadSQL, row.size, row.edge, row.checkpoint, row.intents, h.seal)
	return err
}

func (h *head) clone() *head {
	c := *h
	c.tree.Edge, c.intents = slices.Clone(h.tree.Edge), slices.Clone(h.intents)
	return &c
}
