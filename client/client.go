package client

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	json "github.com/go-json-experiment/json/v1"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

// Client is safe for concurrent use.
type Client struct {
	// URL is the server's, such as http://127.0.0.1:7411.
	URL   string
	Token string
	// HTTP is http.DefaultClient by default.
	HTTP *http.Client
}

// Execute runs a call and waits for it. Ending ctx cancels it. If the server took
// the call there is a Result, and the error is the Result's own.
func (c *Client) Execute(ctx context.Context, request ops.ExecuteRequest) (*broker.Result, error) {
	return Do[broker.Result](ctx, c, "execute", request)
}

// Plan says what a call would run, and every reason that it would not.
func (c *Client) Plan(ctx context.Context, request ops.ExecuteRequest) (*broker.Plan, error) {
	return Do[broker.Plan](ctx, c, "plan", request)
}

// Search ranks the abilities that may do something.
func (c *Client) Search(ctx context.Context, query broker.FindQuery) (*broker.Found, error) {
	return Do[broker.Found](ctx, c, "search", query)
}

// Receipt gets a receipt.
func (c *Client) Receipt(ctx context.Context, id string) (*ops.Record, error) {
	return Do[ops.Record](ctx, c, "receipt", ops.ReceiptRequest{ID: id})
}

// Receipts lists a page of receipts, newest first.
func (c *Client) Receipts(ctx context.Context, request ops.ReceiptsRequest) (*ops.Records, error) {
	return Do[ops.Records](ctx, c, "receipts", request)
}

// Approve signs an approval of a refused call.
func (c *Client) Approve(ctx context.Context, request ops.ApproveRequest) (*broker.Approval, error) {
	return Do[broker.Approval](ctx, c, "approve", request)
}

// Refuse signs a no to a call that asked for approval.
func (c *Client) Refuse(ctx context.Context, request ops.RefuseRequest) (*receipts.Refusal, error) {
	return Do[receipts.Refusal](ctx, c, "refuse", request)
}

// Revoke ends an approval, unless it has been spent, and gives it as it then stands.
func (c *Client) Revoke(ctx context.Context, approvalID string) (*broker.Approval, error) {
	return Do[broker.Approval](ctx, c, "revoke", ops.RevokeRequest{ApprovalID: approvalID})
}

// Reconcile records how an unknown run ended.
func (c *Client) Reconcile(ctx context.Context, request ops.ReconcileRequest) (*ops.Record, error) {
	return Do[ops.Record](ctx, c, "reconcile", request)
}

// Do makes a request of any operation in ops.Table.
func Do[Response any](ctx context.Context, c *Client, operation string, request any) (*Response, error) {
	return fetch[Response](ctx, c, http.MethodPost, operation, request, nil)
}

func (c *Client) send(ctx context.Context, method, path string, document any, header http.Header) (*http.Response, error) {
	var body bytes.Buffer
	if document != nil {
		encoder := json.NewEncoder(&body)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(document); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(c.URL, "/")+"/v1/"+path, &body)
	if err != nil {
		return nil, err
	}
	if header != nil {
		request.Header = header
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	request.Header.Set("Content-Type", "application/json")
	return cmp.Or(c.HTTP, http.DefaultClient).Do(request)
}

func fetch[Response any](ctx context.Context, c *Client, method, path string, document any, header http.Header) (*Response, error) {
	response, err := c.send(ctx, method, path, document, header)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return read[Response](response)
}

func read[Response any](response *http.Response) (*Response, error) {
	const mostAtOnce = 64 << 20
	body := bytes.NewBuffer(make([]byte, 0, min(max(response.ContentLength, 0), mostAtOnce)+bytes.MinRead))
	if _, err := body.ReadFrom(response.Body); err != nil {
		return nil, err
	}
	return decode[Response](body.Bytes(), response.StatusCode)
}

// decode gives a run's document with its error, and any other document or error alone.
func decode[Response any](body []byte, status int) (*Response, error) {
	var outline struct {
		State string
		// A receipt's error is a string, and is no failure of the request.
		Error json.RawMessage
	}
	unexpected := func() error { return fault.New(fault.Unavailable, "the server answered %d with %.200q", status, body) }
	var failure *fault.Error
	var err error
	if status/100 != 2 || bytes.Contains(body, []byte(`"error"`)) {
		err = json.Unmarshal(body, &outline)
	}
	if bytes.HasPrefix(outline.Error, []byte("{")) {
		err = json.Unmarshal(outline.Error, &failure)
	}
	if err != nil || failure == nil && status/100 != 2 {
		return nil, unexpected()
	}
	if failure != nil && outline.State == "" {
		return nil, failure
	}
	document := new(Response)
	// The legacy errors would cost a second scan of the whole body.
	if err := jsonv2.Unmarshal(body, document, json.DefaultOptionsV1(), json.ReportErrorsWithLegacySemantics(false)); err != nil {
		return nil, unexpected()
	}
	if failure != nil {
		return document, failure
	}
	return document, nil
}
