package ledger

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"net/url"
	"reflect"

	"modernc.org/libc"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// querier is a database or a transaction.
type querier interface {
	Exec(query string, args ...any) (sql.Result, error)
	Query(query string, args ...any) (*sql.Rows, error)
	QueryRow(query string, args ...any) *sql.Row
}

func openDatabase(path, options string) *sql.DB {
	// Where there is no fdatasync, this fails and SQLite keeps to fsync.
	_, _ = sqlite.Fdatasync(true)
	address := url.URL{Scheme: "file", Path: path, RawQuery: options + "&_txlock=immediate&_error_rc=1"}
	pool := new(shedder)
	pool.db = sql.OpenDB(connector{address.String(), pool})
	pool.db.SetMaxIdleConns(mostIdleConnections)
	return pool.db
}

type connector struct {
	address string
	pool    *shedder
}

func (connector) Driver() driver.Driver { return &sqlite.Driver{} }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Driver().Open(c.address)
	if err != nil {
		return nil, err
	}
	keepWAL(conn)
	if _, err := conn.(driver.ExecerContext).ExecContext(ctx, connectSQL, nil); err != nil {
		_ = conn.Close()
		return nil, err
	}
	c.pool.grew()
	return &preparedConn{conn.(sqliteConn), map[string]driver.Stmt{}}, nil
}

// keepWAL stops SQLite from folding the write-ahead log into the database and
// deleting it on close, which would more than double the syncs of a run. The
// driver has no switch for that, so this reaches for its handle. With a driver
// that hides the handle elsewhere, the ledger is only slower.
func keepWAL(conn driver.Conn) {
	handle := reflect.Indirect(reflect.ValueOf(conn)).FieldByName("db")
	if handle.Kind() != reflect.Uintptr {
		return
	}
	tls := libc.NewTLS()
	defer tls.Close()
	const argsSize = 2 * 8
	args := libc.VaList(tls.Alloc(argsSize), int32(1), uintptr(0))
	defer tls.Free(argsSize)
	sqlite3.Xsqlite3_db_config(tls, uintptr(handle.Uint()), sqlite3.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, args)
}

// maxWALPages bounds the write-ahead log, which a process reads whole when it
// is the only one to have the database open. A run adds about eight pages.
const maxWALPages = 64

// trimWAL folds a long write-ahead log into the database, so that the write
// which follows starts it afresh. That write must come from this process: the
// next to open the database would not know that the folding was done.
func trimWAL(db querier) error {
	var busy, pages, folded int
	if err := db.QueryRow("PRAGMA wal_checkpoint(NOOP)").Scan(&busy, &pages, &folded); err != nil || pages < maxWALPages {
		return err
	}
	_, err := db.Exec("PRAGMA wal_checkpoint(PASSIVE)")
	return err
}
