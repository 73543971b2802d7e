package ledger

import (
	"sync"

	"golang.org/x/sys/unix"
)

// knownFacts spares a server the same questions about tokens, approvals and policies
// on every call. It is dropped before any fact is added.
type knownFacts struct {
	mu      sync.Mutex
	answers map[factKey]any
}

// factKey is a kind of fact, and a subject or the start of one.
type factKey struct {
	kind, subject string
	isPrefix      bool
}

// remembering is a querier whose answers about facts may come from a tip.
type remembering struct {
	querier
	tip *tip
}

// facts is for reading facts outside a transaction.
func (l *Ledger) facts() querier {
	if l.tip.Load() == nil {
		return l.db
	}
	j, _ := l.openJournal(unix.O_RDONLY) // without it, the database is asked
	j.close()
	if t := l.validTip(j); t != nil {
		return remembering{l.db, t}
	}
	return l.db
}

func (r remembering) remembered() *tip { return r.tip }

func tipOf(in querier) *tip {
	if r, ok := in.(interface{ remembered() *tip }); ok {
		return r.remembered()
	}
	return nil
}

// recall calls ask, unless the answer is known. Callers share it, and must not change it.
func recall[T any](in querier, q factKey, ask func() (T, error)) (T, error) {
	const most = 4096
	t := tipOf(in)
	if t == nil {
		return ask()
	}
	known := t.known
	known.mu.Lock()
	earlier, met := known.answers[q]
	known.mu.Unlock()
	if met {
		return earlier.(T), nil
	}
	answer, err := ask()
	if err == nil {
		known.mu.Lock()
		defer known.mu.Unlock()
		if known.answers == nil || len(known.answers) >= most {
			known.answers = map[factKey]any{}
		}
		known.answers[q] = answer
	}
	return answer, err
}
