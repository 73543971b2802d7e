package httpapi

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/events"
	"github.com/capbroker/capbroker/receipts"
)

const (
	eventStream     = "text/event-stream"
	mostStreams     = 128
	mostStreamsEach = 8
	heartbeat       = 15 * time.Second
)

// stream sends server-sent events, whose ids are positions in the log.
func (s *Server) stream(x *exchange) error {
	if !s.streams.take(x.caller.Actor, 1) {
		return fault.New(ops.Overloaded, "too many streams are open").WithHint("an actor may have %d, and the server %d", mostStreamsEach, mostStreams)
	}
	defer s.streams.giveBack(x.caller.Actor, 1)
	position, err := s.startOf(x)
	if err = cmp.Or(s.mayFollow(x), err); err != nil {
		return err
	}
	x.Header().Set("Content-Type", eventStream)
	for lastBeat := (time.Time{}); ; {
		// An id with no data moves the reader's place, so it loses nothing if it must resume before its first event.
		if time.Since(lastBeat) > heartbeat {
			fmt.Fprintf(x, "id: %d\n\n", position-1)
			x.Flush()
			lastBeat = time.Now()
		}
		page, err := s.feed.Next(x.request.Context(), position)
		if x.request.Context().Err() != nil || s.accepting() != nil {
			return nil
		}
		if err = cmp.Or(err, s.mayFollow(x)); err != nil {
			return err
		}
		for _, event := range page {
			if err := s.send(x.request.Context(), x, event); err != nil {
				return err
			}
		}
		if position += int64(len(page)); len(page) > 0 {
			x.Flush()
		}
	}
}

func (s *Server) startOf(x *exchange) (int64, error) {
	size, err := s.feed.Log.Size()
	last := x.request.Header.Get("Last-Event-ID")
	given := cmp.Or(last, x.request.URL.Query().Get("from"))
	if err != nil || given == "" {
		return size, err
	}
	position, err := strconv.ParseInt(given, 10, 64)
	if last != "" {
		position++
	}
	if err != nil || position < 0 || position > size {
		return 0, fault.New(fault.Usage, "%.40q is not a position in this log", given).WithHint("start again with ?from=0")
	}
	return position, nil
}

// mayFollow is asked before each page, so a revocation or a new policy ends a stream.
func (s *Server) mayFollow(x *exchange) error {
	if _, err := s.tokens.Check(x.secret); err != nil || x.caller.Role == ops.Agent {
		return cmp.Or(err, s.accepting())
	}
	return cmp.Or(s.broker.Parts().Registry.MayAudit(x.caller.Actor), s.accepting())
}

func (s *Server) send(ctx context.Context, x *exchange, event events.Event) error {
	if x.caller.Role == ops.Agent && event.Owner != x.caller.Actor {
		return nil
	}
	if x.caller.Role == ops.Agent && event.Kind == receipts.KindReceipt {
		// The operation hides what an agent must not learn from its own receipt.
		record, err := s.service.Do(ctx, x.caller, "receipt", fmt.Appendf(nil, `{"id":%q}`, event.ID))
		if err == nil {
			event.Data, err = encode(record)
		}
		if err != nil {
			return err
		}
	}
	line, err := encode(event)
	if err == nil {
		_, err = fmt.Fprintf(x, "id: %d\ndata: %s\n", event.Position, line)
	}
	return err
}
