package ledger

import (
	"testing"

	"github.com/capbroker/capbroker/fault"
)

func TestAListingResumesAtAnEntry(t *testing.T) {
	dir := closedLog(t, 6)
	edit(t, dir, "UPDATE records SET record = record || ' ' WHERE position IN (0, 4)")
	l := open(t, dir)
	cursor, err := l.Get(storedRows(t, l)[3].id)
	must(t, err)
	// It never reads the forgery that is newer than the cursor, and it finds the older one.
	entries, err := listAll(l, Query{Before: cursor})
	wantFault(t, err, fault.Integrity, "not what was signed")
	if len(entries) != 2 || entries[0].Index != 2 || entries[1].Index != 1 {
		t.Errorf("it lists %v", entries)
	}
}
