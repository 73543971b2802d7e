package ledger

import (
	"slices"
	"time"

	"github.com/capbroker/capbroker/internal/filelock"
)

// clockSlack is how far the clock may go back before what has just been made stops counting.
const clockSlack = time.Minute

// Outstanding reports whether an approval or a token in this state counts now, or will
// unless it is revoked.
func Outstanding(state string) bool { return state == Active || state == Postdated }

// sighting is a time that the clock showed when the log had so many records. It
// says nothing of later ones, so a clock that ran ahead does not end what is made
// once it has been put right.
type sighting struct{ size, unixMilli int64 }

// see drops the sightings that the present outdoes, which is all of them unless
// the clock has been set back.
func (p *progress) see(size int64) {
	now := time.Now().UnixMilli()
	p.size = size
	p.sightings = append(slices.DeleteFunc(p.sightings, func(s sighting) bool { return s.unixMilli <= now }), sighting{size, now})
}

// stateInTime is Expired for good once the clock has been seen past the end of a fact's term.
func (l *Ledger) stateInTime(in querier, kind, subject string, created, expires time.Time) (string, error) {
	now := time.Now()
	if !now.Before(expires) {
		return Expired, nil
	}
	if ended, err := l.outlived(in, kind, subject, expires); ended || err != nil {
		return Expired, err
	}
	if now.Before(created.Add(-clockSlack)) {
		return Postdated, nil
	}
	return Active, nil
}

// outlived makes no query unless a time past expires has been seen.
func (l *Ledger) outlived(in querier, kind, subject string, expires time.Time) (bool, error) {
	reached, err := l.progressIn(in)
	if err != nil {
		return false, err
	}
	for _, seen := range slices.Backward(reached.sightings) {
		if seen.unixMilli >= expires.UnixMilli() {
			rows, err := factRows(in, kind, subject)
			return len(rows) > 0 && rows[0].position < seen.size, err
		}
	}
	return false, nil
}

// noteTime is for a refusal that appends nothing, and that stands whether or not this works.
func (l *Ledger) noteTime() {
	folder, err := lockFolder(l.dir)
	if err != nil {
		return
	}
	defer filelock.Release(folder)
	if reached, err := l.readProgress(); err == nil {
		l.disownJournal()
		reached.see(reached.size)
		l.writeProgress(reached)
	}
}
