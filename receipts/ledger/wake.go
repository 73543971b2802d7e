package ledger

import (
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// dozesAfter is how long a disk must have been left alone for its next sync to be slow.
	dozesAfter = 5 * time.Millisecond
	// quickSync is the most that lets a sync end while a call is planned. A slower one would delay the intent's.
	quickSync = 400 * time.Microsecond
)

// syncs is what is known of the journal's latest sync.
type syncs struct {
	began atomic.Pointer[time.Time]
	quick atomic.Bool
}

func (s *syncs) time(sync func() error) error {
	began := time.Now()
	s.began.Store(&began)
	defer func() { s.quick.Store(time.Since(began) < quickSync) }()
	return sync()
}

// Wake says that Begin is likely to follow, and returns at once. The first sync after a
// pause takes several times as long as the next, so on a quick disk it makes one of nothing.
func (l *Ledger) Wake() {
	last := l.syncs.began.Load()
	if last == nil || !l.syncs.quick.Load() || time.Since(*last) < dozesAfter || !l.syncs.began.CompareAndSwap(last, new(time.Now())) {
		return
	}
	go func() {
		if j, _ := l.openJournal(unix.O_RDWR); j != nil {
			defer j.close()
			_ = j.add([]byte{0}, spareByte) // that needs no lock
		}
	}()
}
