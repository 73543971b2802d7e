package ledger

import (
	"sync"

	"github.com/capbroker/capbroker/receipts"
)

// issuedIDs are known to be unused without a search.
type issuedIDs struct {
	mu  sync.Mutex
	ids map[string]bool
}

// NewID is receipts.NewID for a run that this Ledger is to record. Only such a run uses the journal.
func (l *Ledger) NewID() string {
	const most = 4096
	id := receipts.NewID()
	l.issued.mu.Lock()
	defer l.issued.mu.Unlock()
	if l.issued.ids == nil || len(l.issued.ids) >= most {
		l.issued.ids = map[string]bool{}
	}
	l.issued.ids[id] = true
	return id
}

// take is true only once for an id.
func (i *issuedIDs) take(id string) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	defer delete(i.ids, id)
	return i.ids[id]
}
