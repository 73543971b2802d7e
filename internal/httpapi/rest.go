package httpapi

import (
	"runtime"
	"runtime/debug"
	"time"
)

const (
	// burstCalls at once make a burst, and restAfter with none ends it.
	burstCalls = 16
	restAfter  = time.Second
)

// noteLoad has a burst's memory given back once it is over. Left alone, an idle
// Go program keeps that for minutes. The caller holds s.admission.
func (s *Server) noteLoad() {
	if s.working >= burstCalls && s.rest == nil {
		s.rest = time.AfterFunc(restAfter, s.giveBackMemory)
	} else if s.rest != nil {
		s.rest.Reset(restAfter)
	}
}

func (s *Server) giveBackMemory() {
	s.admission.Lock()
	idle := s.working == 0
	if idle {
		s.rest = nil
	}
	s.admission.Unlock()
	if idle {
		runtime.GC() // pooled buffers outlast one collection
		debug.FreeOSMemory()
	}
}
