package ledger

import (
	"encoding/json"
	"strings"

	"github.com/capbroker/capbroker/internal/canonical"
	"github.com/capbroker/capbroker/receipts"
)

// A fact is a record of any kind but a receipt. Facts are found by their ids, so
// no table or column exists that verification would have to be taught about.

func factID(kind, subject string) string { return kind + "-" + subject }

func (l *Ledger) appendFact(tx querier, h *head, kind, subject string, fact any) error {
	direct, ok := tx.(transaction)
	if !ok {
		return errNeedsDatabase
	}
	*direct.addedFact = true
	payload, err := canonical.Marshal(fact)
	if err != nil {
		return err
	}
	return l.appendRecord(tx, h, kind, factID(kind, subject), payload)
}

// writeFacts runs apply in one synced transaction.
func (l *Ledger) writeFacts(apply func(querier, *head) error) error {
	return l.explain(l.write(&change{apply: apply, trim: true}))
}

func hasFact(in querier, kind, subject string) (bool, error) {
	return recall(in, factKey{kind: kind, subject: subject}, func() (found bool, err error) {
		err = in.QueryRow(hasIDSQL, factID(kind, subject)).Scan(&found)
		return found, err
	})
}

// storedFact is a fact and the row that it was read from, which is not yet authenticated.
type storedFact[T any] struct {
	*row
	fact T
}

// storedFacts lists the facts of a kind whose subjects start with a prefix.
func storedFacts[T any](in querier, kind, subjectPrefix string) ([]storedFact[T], error) {
	return recall(in, factKey{kind, subjectPrefix, true}, func() (all []storedFact[T], _ error) {
		rows, err := factRows(in, kind, subjectPrefix)
		for _, r := range rows {
			if kind == receipts.KindToken && strings.HasPrefix(r.id, receipts.KindTokenRevocation) {
				continue // its id starts as a token's does
			}
			found := storedFact[T]{row: r}
			record, err := receipts.ParseRecord(r.record)
			if err != nil || record.Kind != kind || json.Unmarshal(record.Payload, &found.fact) != nil {
				return nil, receipts.BadRecord(r.position, "it is not a record of the kind "+kind)
			}
			all = append(all, found)
		}
		return all, err
	})
}

// factRows are not yet authenticated.
func factRows(in querier, kind, subjectPrefix string) (all []*row, err error) {
	for r, err := range scanRows(in.Query(byPrefixSQL, factID(kind, subjectPrefix))) {
		if err != nil {
			return nil, err
		}
		all = append(all, r)
	}
	return all, nil
}

// readFact returns nil if the log has no such fact.
func readFact[T any](l *Ledger, kind, subject string) (*T, error) {
	rows, err := factRows(l.db, kind, subject)
	if err != nil || len(rows) == 0 || rows[0].id != factID(kind, subject) {
		return nil, err
	}
	record, err := l.authenticate(rows[0])
	if err != nil {
		return nil, err
	}
	fact := new(T)
	if record.Kind != kind || json.Unmarshal(record.Payload, fact) != nil {
		return nil, receipts.BadRecord(rows[0].position, "it is not a "+kind)
	}
	return fact, nil
}
