package httpapi

import (
	"time"

	"github.com/capbroker/capbroker/fault"
)

// begin must be followed by end, unless it fails. A drain refuses only a new run:
// those in flight still need to be read, answered and cancelled.
func (s *Server) begin(newRun bool) error {
	s.admission.Lock()
	defer s.admission.Unlock()
	if s.drained || s.life.Err() != nil || newRun && s.accepting() != nil {
		return stopping()
	}
	s.working++
	return nil
}

func (s *Server) end() {
	s.admission.Lock()
	defer s.admission.Unlock()
	s.noteLoad()
	s.working--
}

// awaitWork returns once there is none, and no more can begin.
func (s *Server) awaitWork() {
	for {
		s.admission.Lock()
		drained := s.working == 0
		s.drained = drained
		s.admission.Unlock()
		if drained {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func (s *Server) accepting() error {
	select {
	case <-s.draining:
		return stopping()
	default:
		return nil
	}
}

func stopping() error {
	return fault.New(codeDraining, "the server is stopping, and did nothing").WithHint("try again when it is back")
}
