package ops

import (
	"context"
	"sync"

	"github.com/capbroker/capbroker/fault"
)

// mostQueuedBytes bounds the requests that are held at once.
const mostQueuedBytes = 16 * MostRequestBytes

// queue gives turns in order of arrival, and refuses what it has no room for.
type queue struct {
	turns  chan struct{}
	places int

	mu          sync.Mutex
	held, bytes int
}

func (q *queue) join(requestBytes int) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.held >= q.places || q.bytes+requestBytes > mostQueuedBytes {
		return fault.New(Overloaded, "the broker is busy with %d calls, and did not take this one", q.held).WithHint("try again in a second")
	}
	q.held, q.bytes = q.held+1, q.bytes+requestBytes
	return nil
}

func (q *queue) leave(requestBytes int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.held, q.bytes = q.held-1, q.bytes-requestBytes
}

// await must be followed by endTurn, unless it fails.
func (q *queue) await(ctx context.Context, caller Caller) error {
	select {
	case q.turns <- struct{}{}:
		return nil
	default:
		caller.reached("waiting for a turn")
	}
	select {
	case q.turns <- struct{}{}:
		return nil
	case <-ctx.Done():
		return fault.New(fault.Cancelled, "the call was cancelled before its turn")
	}
}

func (q *queue) endTurn() { <-q.turns }

// Load counts the calls that have a turn, and those that wait for one.
func (s *Service) Load() (running, waiting int) {
	s.queue.mu.Lock()
	defer s.queue.mu.Unlock()
	running = len(s.queue.turns)
	return running, s.queue.held - running
}
