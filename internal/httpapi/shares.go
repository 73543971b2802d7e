package httpapi

import "sync"

// shares divides something scarce, so that no one actor can take it all.
type shares struct {
	mostInAll, mostEach int

	mu      sync.Mutex
	inAll   int
	byActor map[string]int
}

func (s *shares) take(actor string, n int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inAll+n > s.mostInAll || s.byActor[actor]+n > s.mostEach {
		return false
	}
	if s.byActor == nil {
		s.byActor = map[string]int{}
	}
	s.inAll += n
	s.byActor[actor] += n
	return true
}

func (s *shares) giveBack(actor string, n int) {
	if n == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inAll -= n
	if s.byActor[actor] -= n; s.byActor[actor] == 0 {
		delete(s.byActor, actor)
	}
}

func (s *shares) taken() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.inAll
}
