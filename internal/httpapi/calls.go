package httpapi

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/client"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

// A result is dropped past either of the first two bounds. The call's id leads to
// its receipt until the third is passed. Whoever holds the most loses its oldest.
const (
	mostResultBytes = 256 << 20
	resultLife      = 10 * time.Minute
	mostEndedCalls  = 10_000

	longestWait = time.Minute
)

// call is one that was submitted with respond-async.
type call struct {
	actor  string
	cancel context.CancelFunc
	done   chan struct{}

	// These are guarded by calls.mu.
	document client.Call
	expiry   *time.Timer
}

// calls needs no bound on those that are pending, since the queue has one.
type calls struct {
	mu      sync.Mutex
	byID    map[string]*call
	byActor map[string]*holding
	// ended and bytes are the sums of the holdings.
	ended, bytes int
}

// holding is one actor's ended calls, oldest first, and the size of their results.
type holding struct {
	ended []*call
	bytes int
}

func (all *calls) add(actor, operation string, cancel context.CancelFunc) *call {
	c := &call{actor: actor, cancel: cancel, done: make(chan struct{})}
	c.document = client.Call{ID: "call-" + receipts.NewID(), Operation: operation, State: client.Pending}
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byID == nil {
		all.byID, all.byActor = map[string]*call{}, map[string]*holding{}
	}
	all.byID[c.document.ID] = c
	return c
}

func (all *calls) finish(c *call, result *broker.Result, encoded []byte) {
	all.mu.Lock()
	defer all.mu.Unlock()
	defer close(c.done)
	if len(encoded) > mostResultBytes {
		encoded = nil // no eviction could make room for it
	}
	c.document.State, c.document.Result = result.State, encoded
	if result.Receipt != nil {
		c.document.ReceiptID = result.Receipt.ID
	}
	c.expiry = time.AfterFunc(resultLife, func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		all.dropResult(c)
	})
	own := all.byActor[c.actor]
	if own == nil {
		own = new(holding)
		all.byActor[c.actor] = own
	}
	own.ended, own.bytes = append(own.ended, c), own.bytes+len(encoded)
	all.ended, all.bytes = all.ended+1, all.bytes+len(encoded)
	all.evict()
}

func (all *calls) evict() {
	for all.bytes > mostResultBytes {
		ended := all.largest(func(h *holding) int { return h.bytes }).ended
		all.dropResult(ended[slices.IndexFunc(ended, func(c *call) bool { return len(c.document.Result) > 0 })])
	}
	if all.ended > mostEndedCalls {
		h := all.largest(func(h *holding) int { return len(h.ended) })
		oldest := h.ended[0]
		all.dropResult(oldest)
		delete(all.byID, oldest.document.ID)
		h.ended, all.ended = h.ended[1:], all.ended-1
	}
}

func (all *calls) largest(size func(*holding) int) *holding {
	return slices.MaxFunc(slices.Collect(maps.Values(all.byActor)), func(a, b *holding) int { return size(a) - size(b) })
}

func (all *calls) dropResult(c *call) {
	all.bytes -= len(c.document.Result)
	all.byActor[c.actor].bytes -= len(c.document.Result)
	c.document.Result = nil
	c.expiry.Stop()
}

func (all *calls) view(c *call) client.Call {
	all.mu.Lock()
	defer all.mu.Unlock()
	return c.document
}

func (all *calls) heldBytes() int {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.bytes
}

func (all *calls) find(actor, id string) (*call, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if c := all.byID[id]; c != nil && c.actor == actor {
		return c, nil
	}
	return nil, fault.New(fault.NotFound, "this server holds no call of yours with that id").
		WithHint("list your receipts, or repeat the call with its Idempotency-Key")
}

func (s *Server) getCall(x *exchange) error {
	c, err := s.calls.find(x.caller.Actor, x.request.PathValue("id"))
	if err != nil {
		return err
	}
	wait, _ := x.prefers("wait")
	seconds, _ := strconv.ParseUint(wait, 10, 16) // a preference that is not understood is ignored
	return s.replyWhenDone(x, c, min(time.Duration(seconds)*time.Second, longestWait))
}

func (s *Server) cancelCall(x *exchange) error {
	c, err := s.calls.find(x.caller.Actor, x.request.PathValue("id"))
	if err != nil {
		return err
	}
	c.cancel()
	return s.replyWhenDone(x, c, longestWait)
}

func (s *Server) replyWhenDone(x *exchange, c *call, most time.Duration) error {
	select {
	case <-c.done:
	case <-time.After(most):
	case <-x.request.Context().Done():
		if s.life.Err() != nil {
			<-c.done // it has just been cancelled, and this is the last chance to say so
		}
	}
	return x.reply(http.StatusOK, s.calls.view(c))
}
