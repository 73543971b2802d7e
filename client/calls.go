package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

// Pending is the state of a Call that waits or runs.
const Pending receipts.State = "pending"

// Call is a call that was submitted without waiting.
type Call struct {
	ID        string `json:"id"`
	Operation string `json:"operation"`
	// State is Pending, and then the result's.
	State receipts.State `json:"state"`
	// ReceiptID stays empty if the call ended before anything was bound.
	ReceiptID string `json:"receiptId,omitempty"`
	// Result is the operation's response, for as long as the server holds it.
	Result json.RawMessage `json:"result,omitempty"`
}

// Submit starts a call that goes on whatever becomes of this client.
func (c *Client) Submit(ctx context.Context, request ops.ExecuteRequest) (*Call, error) {
	return fetch[Call](ctx, c, http.MethodPost, "execute", request, http.Header{"Prefer": {"respond-async"}})
}

// Get says how a submitted call stands.
func (c *Client) Get(ctx context.Context, id string) (*Call, error) {
	return fetch[Call](ctx, c, http.MethodGet, "calls/"+url.PathEscape(id), nil, nil)
}

// Cancel stops a submitted call, and says how it ended: it may already have completed.
func (c *Client) Cancel(ctx context.Context, id string) (*Call, error) {
	return fetch[Call](ctx, c, http.MethodPost, "calls/"+url.PathEscape(id)+"/cancel", nil, nil)
}

// Wait gives what Execute would have, for a submitted call.
func (c *Client) Wait(ctx context.Context, id string) (*broker.Result, error) {
	for {
		call, err := fetch[Call](ctx, c, http.MethodGet, "calls/"+url.PathEscape(id), nil, http.Header{"Prefer": {"wait=30"}})
		switch {
		case err != nil:
			return nil, err
		case call.State == Pending:
		case call.Result == nil:
			return nil, fault.New(fault.NotFound, "the call is %s, with receipt %q, but its result is no longer held", call.State, call.ReceiptID)
		default:
			return decode[broker.Result](call.Result, http.StatusOK)
		}
	}
}
