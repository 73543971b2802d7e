package ledger

import "errors"

// errNeedsDatabase is for a change that the journal cannot take. It comes before any effect.
var errNeedsDatabase = errors.New("the change needs a transaction")

// entering is the querier of a change that goes to the journal. It can read only
// facts, as the database lacks the newest intents and receipts.
type entering struct {
	remembering
	bodies [][]byte
}

// enter writes the changes that the journal can take with one sync, and returns the others.
func (l *Ledger) enter(j *journal, batch []*change) (rest []*change) {
	t := l.writableTip(j)
	if t == nil {
		return batch
	}
	var entered []*change
	var entries []byte
	h, sum := t.head, t.sum
	for _, c := range batch {
		if c.size == 0 || t.offset+len(entries)+c.size+entryOverhead > journalBytes {
			rest = append(rest, c)
			continue
		}
		tx, draft := &entering{remembering: remembering{l.db, t}}, h.clone()
		if err := c.apply(tx, draft); errors.Is(err, errNeedsDatabase) {
			rest = append(rest, c)
		} else if err != nil {
			c.err = err
		} else {
			for _, body := range tx.bodies {
				entries, sum = appendEntry(entries, h.key, sum, body)
			}
			h, entered = draft, append(entered, c)
		}
	}
	if len(entered) == 0 {
		return rest
	}
	// An intent alone can wait, and its caller is spared the timer.
	if h.tree.Size > t.head.tree.Size && t.head.tree.Size == t.merged {
		l.mergeLater()
	}
	err := l.syncs.time(func() error { return j.add(entries, t.offset) })
	j.pending = true
	t.head, t.sum, t.offset = h, sum, t.offset+len(entries)
	if err != nil {
		l.tip.Store(nil) // only the file can say what was kept
	}
	for _, c := range entered {
		c.err = err
	}
	return rest
}

// entryOverhead is more than an entry adds to its payload.
const entryOverhead = 1024
