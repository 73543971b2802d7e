package registry

import (
	"context"
	"slices"
	"sync"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/internal/afterreply"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/workload"
)

// standbyMemory bounds the sum of the memory limits of the standbys that preload.
const standbyMemory = 4 << 30

// standbys keeps one sandbox ready for each of the latest kinds of call.
type standbys struct {
	registry *Registry
	living   sync.WaitGroup

	mu      sync.Mutex
	waiting []*standby // oldest first
	closed  bool
}

// haveContent reports whether one waits with a binding's content. It stops those whose
// copy the store has since dropped, as that may have been for damage.
func (s *standbys) haveContent(binding digest.Digest) (found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting = slices.DeleteFunc(s.waiting, func(waiting *standby) bool {
		content := waiting.content.Load()
		switch {
		case waiting.binding != binding || content == nil:
		case content.isStored():
			found = true
		default:
			waiting.stop()
			return true
		}
		return false
	})
	return found
}

// take gives an authorized call its standby, if there is one.
func (s *standbys) take(p *Plan) *standby {
	if s.registry.config.Standbys == 0 || !p.Grants.Empty() {
		return nil
	}
	key := p.standbyKey()
	found := s.remove(func(candidate *standby) bool { return candidate.key == key })
	if found == nil {
		return nil
	}
	found.hurry()
	select {
	case <-found.ready:
		return found
	case <-found.done: // it could not be made, and the call's own attempt will say why
		return nil
	}
}

// replenish prepares for another call like one that has just completed.
func (s *standbys) replenish(model *Plan) {
	most, w, approval := s.registry.config.Standbys, model.Binding.Workload, model.receipt.Approval
	if most == 0 || model.receipt.State != receipts.Completed || !model.Grants.Empty() || w.Kind == workload.Builtin ||
		approval != nil && approval.Method == receipts.BySingle {
		return
	}
	next := newStandby(model)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || next.memory > standbyMemory || slices.ContainsFunc(s.waiting, func(other *standby) bool { return other.key == next.key }) {
		return
	}
	var ctx context.Context
	ctx, next.stop = context.WithCancel(context.Background())
	for s.waiting = append(s.waiting, next); len(s.waiting) > most || s.preloadedMemory() > standbyMemory; s.waiting = s.waiting[1:] {
		s.waiting[0].stop()
	}
	backend, chosen := model.backend, model.call.Limits
	next.hurry = afterreply.Go(&s.living, func() {
		defer next.stop()
		next.live(ctx, s.registry, backend, w, chosen)
		s.dismiss(next)
	})
}

func (s *standbys) preloadedMemory() (total int64) {
	for _, waiting := range s.waiting {
		if waiting.preloads {
			total += waiting.memory
		}
	}
	return total
}

// dismiss stops a standby, unless a call has just taken it.
func (s *standbys) dismiss(unwanted *standby) {
	if s.remove(func(candidate *standby) bool { return candidate == unwanted }) != nil {
		unwanted.stop()
	}
}

func (s *standbys) remove(matches func(*standby) bool) *standby {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.waiting, matches)
	if i < 0 {
		return nil
	}
	found := s.waiting[i]
	s.waiting = slices.Delete(s.waiting, i, i+1)
	return found
}

func (s *standbys) close() {
	s.mu.Lock()
	for _, waiting := range s.waiting {
		waiting.stop()
	}
	s.closed = true
	s.mu.Unlock()
	s.living.Wait()
}
