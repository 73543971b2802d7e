package ledger

import (
	"context"
	"database/sql/driver"
)

// sqliteConn is all that database/sql uses of the driver's connection.
type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.SessionResetter
	driver.Validator
}

// preparedConn keeps its statements, since parsing one costs more than running it.
type preparedConn struct {
	sqliteConn
	// idle has the statements that are not in use, by their text.
	idle map[string]driver.Stmt
}

func (c *preparedConn) borrow(query string) (driver.Stmt, error) {
	if statement, ok := c.idle[query]; ok {
		delete(c.idle, query)
		return statement, nil
	}
	return c.Prepare(query)
}

func (c *preparedConn) giveBack(query string, statement driver.Stmt) {
	if _, twin := c.idle[query]; twin {
		_ = statement.Close()
	} else {
		c.idle[query] = statement
	}
}

func (c *preparedConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	statement, err := c.borrow(query)
	if err != nil {
		return nil, err
	}
	defer c.giveBack(query, statement)
	return statement.(driver.StmtExecContext).ExecContext(ctx, args)
}

func (c *preparedConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	statement, err := c.borrow(query)
	if err != nil {
		return nil, err
	}
	rows, err := statement.(driver.StmtQueryContext).QueryContext(ctx, args)
	if err != nil {
		c.giveBack(query, statement)
		return nil, err
	}
	return borrowedRows{rows, func() { c.giveBack(query, statement) }}, nil
}

func (c *preparedConn) Close() error {
	for _, statement := range c.idle {
		_ = statement.Close()
	}
	return c.sqliteConn.Close()
}

type borrowedRows struct {
	driver.Rows
	giveBack func()
}

func (r borrowedRows) Close() error {
	defer r.giveBack()
	return r.Rows.Close()
}
