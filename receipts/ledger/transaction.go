package ledger

import (
	"context"
	"database/sql"
)

// transaction stands in for sql.Tx, which starts a goroutine for every query.
type transaction struct {
	conn *sql.Conn
	// reached is the count file, which the lock keeps from changing.
	reached *progress
	// addedFact ends what a server remembers of the facts.
	addedFact *bool
}

func (t transaction) atomically(work func() error) (err error) {
	if _, err := t.Exec("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	committed := false
	defer func() {
		if !committed {
			_, _ = t.Exec("ROLLBACK")
		}
	}()
	if err = work(); err == nil {
		_, err = t.Exec("COMMIT")
	}
	committed = err == nil
	return err
}

func (t transaction) Exec(query string, args ...any) (sql.Result, error) {
	return t.conn.ExecContext(context.Background(), query, args...)
}

func (t transaction) Query(query string, args ...any) (*sql.Rows, error) {
	return t.conn.QueryContext(context.Background(), query, args...)
}

func (t transaction) QueryRow(query string, args ...any) *sql.Row {
	return t.conn.QueryRowContext(context.Background(), query, args...)
}
