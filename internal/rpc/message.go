package rpc

import (
	"bytes"
	"context"
	"slices"
	"sync"

	json "github.com/go-json-experiment/json/v1"

	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/fault"
)

// The specification's codes for a message that names no operation.
const (
	parseError     = -32700
	invalidRequest = -32600
)

const mostInBatch = 256

type response struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  any             `json:"result,omitempty"`
	Error   *failure        `json:"error,omitempty"`
}

type failure struct {
	Code    int          `json:"code"`
	Message string       `json:"message"`
	Data    *fault.Error `json:"data"`
}

// answer does a message's work. It gives nil if no reply is due.
type answer func(context.Context) any

func refuse(id json.RawMessage, code int, err *fault.Error) answer {
	return func(context.Context) any {
		return response{Version: "2.0", ID: id, Error: &failure{code, err.Message, err}}
	}
}

func invalid(id json.RawMessage, format string, args ...any) answer {
	return refuse(id, invalidRequest, fault.New(fault.Usage, format, args...))
}

type peer struct {
	service *ops.Service
	caller  ops.Caller
}

// admitLine takes places in the queue at once, so that the queue bounds what is held.
func (p peer) admitLine(line []byte) answer {
	switch {
	case len(line) > mostLineBytes:
		return refuse(nil, invalidRequest, ops.TooLarge())
	case !json.Valid(line):
		return refuse(nil, parseError, fault.New(fault.Usage, "the line is not JSON: %w", json.Unmarshal(line, new(any))).WithHint("send one message to a line"))
	case bytes.TrimSpace(line)[0] != '[':
		return p.admit(line)
	}
	// The array keeps one more than is allowed, and drops the rest.
	var batch [mostInBatch + 1]json.RawMessage
	_ = json.Unmarshal(line, &batch)
	count := slices.IndexFunc(batch[:], func(message json.RawMessage) bool { return message == nil })
	if count <= 0 {
		return invalid(nil, "a batch holds 1 to %d requests", mostInBatch)
	}
	answers := make([]answer, count)
	for i := range answers {
		answers[i] = p.admit(batch[i])
	}
	return func(ctx context.Context) any {
		replies := make([]any, count)
		var all sync.WaitGroup
		for i, answer := range answers {
			all.Go(func() { replies[i] = answer(ctx) })
		}
		all.Wait()
		if replies = slices.DeleteFunc(replies, func(reply any) bool { return reply == nil }); len(replies) == 0 {
			return nil
		}
		return replies
	}
}

func (p peer) admit(message []byte) answer {
	var members map[string]json.RawMessage
	if json.Unmarshal(message, &members) != nil || members == nil {
		return invalid(nil, "a request is an object")
	}
	id, params := members["id"], members["params"]
	if id != nil && bytes.ContainsAny(id[:1], "{[tf") {
		return invalid(nil, "an id is a string, a number or null")
	}
	var version string
	var method *string
	switch {
	case json.Unmarshal(members["jsonrpc"], &version) != nil || version != "2.0":
		return invalid(id, `jsonrpc must be "2.0"`)
	case json.Unmarshal(members["method"], &method) != nil || method == nil:
		return invalid(id, "method must be a string")
	case params != nil && !bytes.ContainsAny(params[:1], "{[n"):
		return invalid(id, "params must be an object")
	}
	work, refusal := p.service.Admit(p.caller, *method, params)
	return func(ctx context.Context) any {
		var result any
		err := refusal
		if err == nil {
			result, err = work(ctx)
		}
		switch {
		case id == nil:
			return nil
		case result != nil: // a run's document says for itself how it ended
			return response{Version: "2.0", ID: id, Result: result}
		}
		return refuse(id, ops.StatusOf(fault.From(err).Code).JSONRPC, fault.From(err))(ctx)
	}
}
