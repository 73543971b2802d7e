package httpapi

import (
	"context"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/client"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

// A result is dropped, oldest first, past either of the first two bounds. The
// call's id leads to its receipt until the third is passed.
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
	mu   sync.Mutex
	byID map[string]*call
	// ended is oldest first, and bytes is the size of its results.
	ended []*call
	bytes int
}

func (all *calls) add(actor, operation string, cancel context.CancelFunc) *call {
	c := &call{actor: actor, cancel: cancel, done: make(chan struct{})}
	c.document = client.Call{ID: "call-" + receipts.NewID(), Operation: operation, State: client.Pending}
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byID == nil {
		all.byID = map[string]*call{}
	}
	all.byID[c.document.ID] = c
	return c
}

func (all *calls) finish(c *call, result *broker.Result, encoded []byte) {
	all.mu.Lock()
	defer all.mu.Unlock()
	defer close(c.done)
	c.document.State, c.document.Result = result.State, encoded
	if result.Receipt != nil {
		c.document.ReceiptID = result.Receipt.ID
	}
	c.expiry = time.AfterFunc(resultLife, func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		all.dropResult(c)
	})
	all.ended, all.bytes = append(all.ended, c), all.bytes+len(encoded)
	for i := 0; all.bytes > mostResultBytes; i++ {
		all.dropResult(all.ended[i])
	}
	if oldest := all.ended[0]; len(all.ended) > mostEndedCalls {
		all.dropResult(oldest)
		delete(all.byID, oldest.document.ID)
		all.ended = all.ended[1:]
	}
}

func (all *calls) dropResult(c *call) {
	all.bytes -= len(c.document.Result)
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
