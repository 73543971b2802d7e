package events

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
)

// Event is one record of the log, as a CloudEvent in structured JSON.
type Event struct {
	SpecVersion string `json:"specversion"`
	ID          string `json:"id"`
	Source      string `json:"source"`
	Type        string `json:"type"`
	// Sequence is the position, padded so that it sorts as text.
	Sequence    string          `json:"sequence"`
	Time        time.Time       `json:"time,omitzero"`
	ContentType string          `json:"datacontenttype"`
	Data        json.RawMessage `json:"data"`

	Position int64  `json:"-"`
	Kind     string `json:"-"`
	// Owner is the actor whose call a receipt or an approval is about.
	Owner string `json:"-"`
}

func eventOf(record receipts.Record) (Event, error) {
	var common struct {
		Actor, State           string
		EndedAt, At, CreatedAt time.Time
	}
	if err := json.Unmarshal(record.Payload, &common); err != nil {
		return Event{}, fmt.Errorf("read record %d: %w", record.Index, err)
	}
	event := Event{
		SpecVersion: "1.0", ID: record.ID, Source: fmt.Sprintf("urn:cap:log:%08x", record.Key), Type: "cap." + record.Kind,
		Sequence: fmt.Sprintf("%020d", record.Index), Time: common.At, ContentType: "application/json", Data: record.Payload,
		Position: record.Index, Kind: record.Kind,
	}
	switch record.Kind {
	case receipts.KindReceipt:
		event.Type, event.Time, event.Owner = "cap.run."+common.State, common.EndedAt, common.Actor
	case receipts.KindApproval:
		event.Time, event.Owner = common.CreatedAt, common.Actor
	case receipts.KindToken:
		event.Time = common.CreatedAt
	}
	return event, nil
}

// Feed is a log's events.
type Feed struct {
	Log *ledger.Ledger
	// Cursors is the folder where sinks keep their places.
	Cursors string
}

// Other processes write to the log too, so a reader at its end has to poll.
const pollEvery = 200 * time.Millisecond

// Next returns the events from a position on. At the end of the log it waits a
// moment and returns none.
func (f *Feed) Next(ctx context.Context, position int64) ([]Event, error) {
	records, err := f.Log.From(position)
	if err != nil {
		return nil, err
	}
	if len(records) == 0 {
		return nil, pause(ctx, pollEvery)
	}
	page := make([]Event, len(records))
	for i, record := range records {
		if page[i], err = eventOf(record); err != nil {
			return nil, err
		}
	}
	return page, nil
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
