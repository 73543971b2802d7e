package ledger

import (
	"database/sql"
	"sync"
	"time"
)

const (
	// A server's calls read at once, and connecting costs far more than a read.
	mostIdleConnections = 16
	// quietConnections serve calls that come one at a time.
	quietConnections = 3
	shedAfter        = 2 * time.Second
)

// shedder gives back the connections that a burst of calls has opened, with their
// caches. It closes them all at once, since SQLite cannot close the descriptor of
// one while another holds a lock on the same file.
type shedder struct {
	db *sql.DB

	mu    sync.Mutex
	timer *time.Timer
}

// grew is told of each new connection.
func (s *shedder) grew() {
	if s.db.Stats().OpenConnections > quietConnections {
		s.postpone()
	}
}

func (s *shedder) postpone() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timer != nil {
		s.timer.Stop()
	}
	s.timer = time.AfterFunc(shedAfter, s.shed)
}

func (s *shedder) shed() {
	if s.db.Stats().InUse == 0 {
		s.db.SetMaxIdleConns(0)
		defer s.db.SetMaxIdleConns(mostIdleConnections)
	}
	if s.db.Stats().OpenConnections > 0 {
		s.postpone()
	}
}
