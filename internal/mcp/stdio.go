package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/internal/linereader"
	"github.com/capbroker/capbroker/internal/rawjson"
)

const (
	// lastAnswers is how long the requests that precede the end of input may still take.
	lastAnswers = time.Second
	mostInBatch = 256
)

// lines is a transport of one message to a line. The SDK's own ends the session,
// and every call in it, at the first malformed line, and answers nothing once its input ends.
type lines struct {
	in       io.Reader
	out      *rawjson.LineWriter
	parcels  *parcels
	messages chan jsonrpc.Message
	// readErr is set before messages is closed.
	readErr error
	closed  chan struct{}
	closing sync.Once

	mu       sync.Mutex
	requests map[jsonrpc.ID]*openRequest
	// unanswered counts the lines whose replies are still to be written.
	unanswered sync.WaitGroup
}

// openRequest is one that the SDK has yet to answer.
type openRequest struct {
	parcel    *parcel
	cancelled bool
	answer    func(reply rawjson.Parts) error
}

func newLines(in io.Reader, out io.Writer, held *parcels) *lines {
	return &lines{
		in: in, out: rawjson.NewLineWriter(out), parcels: held,
		messages: make(chan jsonrpc.Message), closed: make(chan struct{}), requests: map[jsonrpc.ID]*openRequest{},
	}
}

func (l *lines) Connect(context.Context) (sdk.Connection, error) {
	go l.receive()
	return l, nil
}

func (l *lines) receive() {
	defer close(l.messages)
	for line, err := range linereader.Read(l.in, MostMessageBytes) {
		if l.readErr = err; err != nil {
			break
		}
		for _, message := range l.admitLine(line) {
			select {
			case l.messages <- message:
			case <-l.closed:
				return
			}
		}
	}
	answered := make(chan struct{})
	go func() { l.unanswered.Wait(); close(answered) }()
	select {
	case <-answered:
	case <-time.After(lastAnswers):
	}
}

// admitLine gives the messages that are for the SDK, and refuses the others.
func (l *lines) admitLine(line []byte) (messages []jsonrpc.Message) {
	l.unanswered.Add(1)
	send := func(reply rawjson.Parts) error {
		defer l.unanswered.Done()
		if reply == nil {
			return nil
		}
		return l.out.Send(reply)
	}
	// The array keeps one more than is allowed, and drops the rest.
	var batch [mostInBatch + 1]json.RawMessage
	if len(line) > MostMessageBytes || bytes.TrimSpace(line)[0] != '[' || json.Unmarshal(line, &batch) != nil {
		return l.admit(line, send)
	}
	count := slices.IndexFunc(batch[:], func(message json.RawMessage) bool { return message == nil })
	if count <= 0 {
		_ = send(envelope{}.refusal(jsonrpc.CodeInvalidRequest, fmt.Sprintf("a batch holds 1 to %d messages", mostInBatch)))
		return nil
	}
	var mu sync.Mutex
	replies, due := make([]rawjson.Parts, count), count
	for i, message := range batch[:count] {
		messages = append(messages, l.admit(message, func(reply rawjson.Parts) error {
			mu.Lock()
			defer mu.Unlock()
			if replies[i], due = reply, due-1; due > 0 {
				return nil
			}
			return send(rawjson.Array(replies))
		})...)
	}
	return messages
}

// admit sees that answer is called once, with nil if no reply is due. If that
// fails because the client is gone, the SDK's next answer finds it out.
func (l *lines) admit(text []byte, answer func(rawjson.Parts) error) []jsonrpc.Message {
	refuse := func(e envelope, code int64, why string) []jsonrpc.Message {
		_ = answer(e.refusal(code, why))
		return nil
	}
	if len(text) > MostMessageBytes {
		return refuse(envelopeOf(text), jsonrpc.CodeInvalidRequest, ops.TooLarge().Message)
	}
	lifted, p := l.parcels.lift(text)
	if lifted == nil {
		return refuse(envelopeOf(text), jsonrpc.CodeParseError, "the line is not JSON, or is nested too deeply")
	}
	e := envelopeOf(lifted)
	message, err := jsonrpc.DecodeMessage(lifted)
	request, _ := message.(*jsonrpc.Request)
	switch {
	case err != nil || e.badID():
		l.parcels.drop(p)
		return refuse(e, jsonrpc.CodeInvalidRequest, "it is not a JSON-RPC 2.0 message whose id is a string or an integer")
	case request == nil || !request.IsCall():
		l.parcels.drop(p)
		l.noteCancellation(request)
		_ = answer(nil)
	case !l.open(request.ID, &openRequest{parcel: p, answer: answer}):
		l.parcels.drop(p)
		return refuse(envelope{}, jsonrpc.CodeInvalidRequest, fmt.Sprintf("the id %.80s is that of a request that is still open", e.ID))
	}
	return []jsonrpc.Message{message}
}

func (l *lines) open(id jsonrpc.ID, request *openRequest) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.requests[id] != nil {
		return false
	}
	l.requests[id] = request
	return true
}

// noteCancellation keeps back the answer that the SDK gives even to a cancelled request.
func (l *lines) noteCancellation(notice *jsonrpc.Request) {
	if notice == nil || notice.Method != "notifications/cancelled" {
		return
	}
	var params sdk.CancelledParams
	decoder := json.NewDecoder(bytes.NewReader(notice.Params))
	decoder.UseNumber()
	_ = decoder.Decode(&params) // a malformed notice names no request
	id, _ := jsonrpc.MakeID(params.RequestID)
	l.mu.Lock()
	defer l.mu.Unlock()
	if request := l.requests[id]; request != nil {
		request.cancelled = true
	}
}

func (l *lines) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message, more := <-l.messages:
		if more {
			return message, nil
		} else if l.readErr != nil {
			return nil, l.readErr
		}
	case <-l.closed:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return nil, io.EOF
}

func (l *lines) Write(_ context.Context, message jsonrpc.Message) error {
	encoded, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	var request *openRequest
	if response, ok := message.(*jsonrpc.Response); ok {
		l.mu.Lock()
		request = l.requests[response.ID]
		delete(l.requests, response.ID)
		l.mu.Unlock()
	}
	if request == nil {
		return l.out.Send(rawjson.Parts{encoded})
	}
	if l.parcels.drop(request.parcel); request.cancelled {
		return request.answer(nil)
	}
	return request.answer(request.parcel.unpack(encoded))
}

func (l *lines) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return nil
}

func (*lines) SessionID() string { return "" }
