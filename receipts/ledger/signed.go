package ledger

import (
	"crypto/sha256"
	"sync"
)

// signedRecords remembers records whose signatures have been checked, since a
// server meets the same standing approval on every call.
type signedRecords struct {
	mu   sync.Mutex
	sums map[[sha256.Size]byte]bool
}

func (s *signedRecords) has(record []byte, check func() bool) bool {
	const most = 1024
	sum := sha256.Sum256(record)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sums == nil || len(s.sums) >= most {
		s.sums = map[[sha256.Size]byte]bool{}
	}
	s.sums[sum] = s.sums[sum] || check()
	return s.sums[sum]
}
