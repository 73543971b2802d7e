package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/internal/linereader"
)

// lastAnswers is how long the requests that precede the end of input may still take.
const lastAnswers = time.Second

// lines is a transport of one message to a line. The SDK's own ends the session,
// and every call in it, at the first malformed line, and answers nothing once its input ends.
type lines struct {
	in       io.Reader
	messages chan jsonrpc.Message
	// readErr is set before messages is closed.
	readErr error
	closed  chan struct{}
	closing sync.Once

	writing    sync.Mutex
	out        io.Writer
	unanswered atomic.Int64
	answered   chan struct{}
}

func newLines(in io.Reader, out io.Writer) *lines {
	return &lines{in: in, out: out, messages: make(chan jsonrpc.Message), closed: make(chan struct{}), answered: make(chan struct{}, 1)}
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
		if len(line) > MostMessageBytes {
			l.refuse(jsonrpc.CodeInvalidRequest, ops.TooLarge().Message)
			continue
		}
		message, err := jsonrpc.DecodeMessage(line)
		if err != nil {
			code := int64(jsonrpc.CodeParseError)
			if json.Valid(line) {
				code = jsonrpc.CodeInvalidRequest
			}
			l.refuse(code, "the line is not one JSON-RPC 2.0 message")
			continue
		}
		if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
			l.unanswered.Add(1)
		}
		select {
		case l.messages <- message:
		case <-l.closed:
			return
		}
	}
	for late := time.After(lastAnswers); l.unanswered.Load() > 0; {
		select {
		case <-l.answered:
		case <-late:
			return
		}
	}
}

func (l *lines) refuse(code int64, message string) {
	failure := jsonrpc.Error{Code: code, Message: message}
	// If the client is gone, the next answer finds that out.
	_ = l.send(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":null,"error":%s}`, encode(failure)))
}

func (l *lines) send(message []byte) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	_, err := l.out.Write(append(message, '\n'))
	return err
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
	if err == nil {
		err = l.send(encoded)
	}
	if _, ok := message.(*jsonrpc.Response); ok && l.unanswered.Add(-1) == 0 {
		select {
		case l.answered <- struct{}{}:
		default:
		}
	}
	return err
}

func (l *lines) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return nil
}

func (*lines) SessionID() string { return "" }
