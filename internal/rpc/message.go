package rpc

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"

	json "github.com/go-json-experiment/json/v1"

	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/rawjson"
)

// The specification's codes for a message that names no operation.
const (
	parseError     = -32700
	invalidRequest = -32600
)

const mostInBatch = 256

func respond(id json.RawMessage, member string, value any) rawjson.Parts {
	encoded, err := rawjson.Encode(value)
	if err != nil {
		return refusal(id, ops.StatusOf(fault.Internal).JSONRPC, fault.New(fault.Internal, "the result cannot be sent: %w", err))
	}
	head, _ := rawjson.Encode(id)
	return rawjson.Parts{fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,%q:`, head, member), encoded, []byte("}")}
}

type failure struct {
	Code    int          `json:"code"`
	Message string       `json:"message"`
	Data    *fault.Error `json:"data"`
}

// answer does a message's work. It gives nil if no reply is due.
type answer func(context.Context) rawjson.Parts

func refusal(id json.RawMessage, code int, err *fault.Error) rawjson.Parts {
	return respond(id, "error", failure{code, err.Message, err})
}

func refuse(id json.RawMessage, code int, err *fault.Error) answer {
	return func(context.Context) rawjson.Parts { return refusal(id, code, err) }
}

func notJSON(line []byte) answer {
	return refuse(nil, parseError, fault.New(fault.Usage, "the line is not JSON: %w", json.Unmarshal(line, new(any))).WithHint("send one message to a line"))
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
	case bytes.TrimSpace(line)[0] != '[':
		return p.admit(line)
	}
	// The array keeps one more than is allowed, and drops the rest.
	var batch [mostInBatch + 1]json.RawMessage
	if json.Unmarshal(line, &batch) != nil {
		return notJSON(line)
	}
	count := slices.IndexFunc(batch[:], func(message json.RawMessage) bool { return message == nil })
	if count <= 0 {
		return invalid(nil, "a batch holds 1 to %d requests", mostInBatch)
	}
	answers := make([]answer, count)
	for i := range answers {
		answers[i] = p.admit(batch[i])
	}
	return func(ctx context.Context) rawjson.Parts {
		replies := make([]rawjson.Parts, count)
		var all sync.WaitGroup
		for i, answer := range answers {
			all.Go(func() { replies[i] = answer(ctx) })
		}
		all.Wait()
		return rawjson.Array(replies)
	}
}

func (p peer) admit(message []byte) answer {
	envelope, params := rawjson.Cut(message, "null", "params")
	if envelope == nil {
		return notJSON(message)
	}
	var members map[string]json.RawMessage
	if json.Unmarshal(envelope, &members) != nil || members == nil {
		return invalid(nil, "a request is an object")
	}
	id := members["id"]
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
	work, refused := p.service.Admit(p.caller, *method, params)
	return func(ctx context.Context) rawjson.Parts {
		var result any
		err := refused
		if err == nil {
			result, err = work(ctx)
		}
		switch {
		case id == nil:
			return nil
		case result != nil: // a run's document says for itself how it ended
			return respond(id, "result", result)
		}
		return refusal(id, ops.StatusOf(fault.From(err).Code).JSONRPC, fault.From(err))
	}
}
