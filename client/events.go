package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strconv"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/events"
)

// Event is a record of the log, as a CloudEvent.
type Event = events.Event

// Events yields events from a position on, and ends with an error when the
// stream does. To resume, give the last event's Position plus one.
func (c *Client) Events(ctx context.Context, from int64) iter.Seq2[*Event, error] {
	return func(yield func(*Event, error) bool) {
		if err := c.follow(ctx, from, yield); err != nil {
			yield(nil, err)
		}
	}
}

func (c *Client) follow(ctx context.Context, from int64, yield func(*Event, error) bool) error {
	response, err := c.send(ctx, http.MethodGet, fmt.Sprint("events?from=", from), nil, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		_, err := read[Event](response)
		return err
	}
	const mostEventBytes = 64 << 20
	lines := bufio.NewScanner(response.Body)
	for lines.Buffer(nil, mostEventBytes); lines.Scan(); {
		data, isEvent := bytes.CutPrefix(lines.Bytes(), []byte("data: "))
		if !isEvent {
			continue
		}
		event := new(Event)
		if err = json.Unmarshal(data, event); err == nil {
			event.Position, err = strconv.ParseInt(event.Sequence, 10, 64)
		}
		if err != nil || !yield(event, nil) {
			return err
		}
	}
	return fault.New(fault.Unavailable, "the stream of events ended: %w", cmp.Or(lines.Err(), io.EOF))
}
