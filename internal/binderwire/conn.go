package binderwire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/capbroker/capbroker/fault"
)

// MostLineBytes bounds one message, apart from the raw bytes that follow it.
const MostLineBytes = 16 << 20

// ErrMalformed is in the chain of an error about what the other side wrote.
var ErrMalformed = errors.New("not a message of the protocol")

// Conn is one side of a conversation. It is not safe for concurrent use.
type Conn struct {
	in   *bufio.Reader
	out  io.Writer
	body io.LimitedReader
}

// New converses over two streams.
func New(in io.Reader, out io.Writer) *Conn {
	c := &Conn{in: bufio.NewReaderSize(in, 64<<10), out: out}
	c.body.R = c.in
	return c
}

// Receive skips what is left of the last message's bytes, and reads the next
// message. It gives io.EOF if the stream ends between messages.
func (c *Conn) Receive() (Message, error) {
	if _, err := io.Copy(io.Discard, c.Body()); err != nil {
		return Message{}, err
	}
	var line []byte
	for len(line) == 0 {
		raw, err := c.line()
		if err != nil {
			return Message{}, err
		}
		line = bytes.TrimSpace(bytes.TrimPrefix(raw, []byte("\ufeff")))
	}
	var m Message
	if err := json.Unmarshal(line, &m); err != nil {
		return m, fmt.Errorf("%.80q is %w: %w", line, ErrMalformed, err)
	}
	parts := 0
	for _, has := range []bool{m.Method != "", m.Result != nil, m.Error != nil} {
		if has {
			parts++
		}
	}
	if parts != 1 || m.Size < 0 {
		return m, fmt.Errorf("%.80q is %w: it needs exactly one of method, result and error, and no negative size", line, ErrMalformed)
	}
	c.body.N = m.Size
	return m, nil
}

func (c *Conn) line() (line []byte, err error) {
	for {
		piece, err := c.in.ReadSlice('\n')
		switch line = append(line, piece...); {
		case len(line) > MostLineBytes:
			return nil, fmt.Errorf("a line of over %d MiB is %w", MostLineBytes>>20, ErrMalformed)
		case errors.Is(err, bufio.ErrBufferFull):
		case err == nil || errors.Is(err, io.EOF) && len(line) > 0:
			return line, nil
		default:
			return nil, err
		}
	}
}

// Body reads the bytes that follow the last message, and fails if they end early.
func (c *Conn) Body() io.Reader { return whole{&c.body} }

type whole struct{ rest *io.LimitedReader }

func (w whole) Read(p []byte) (int, error) {
	n, err := w.rest.Read(p)
	if errors.Is(err, io.EOF) && w.rest.N > 0 {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// Bytes follow a message. The zero value is none.
type Bytes struct {
	Size int64
	From io.Reader
}

// Of sends a value that is in memory.
func Of(value []byte) Bytes { return Bytes{int64(len(value)), bytes.NewReader(value)} }

// Ask sends a request.
func (c *Conn) Ask(method string, params any, body Bytes) (err error) {
	m := Message{Protocol: Version, Method: method}
	if m.Params, err = json.Marshal(params); err != nil {
		return err
	}
	return c.send(m, body)
}

// Answer sends a failure if there is one, and otherwise a result.
func (c *Conn) Answer(result any, body Bytes, failure error) error {
	if failure != nil {
		return c.send(Message{Error: fault.From(failure)}, Bytes{})
	}
	encoded, err := json.Marshal(result)
	if err != nil {
		return err
	}
	return c.send(Message{Result: encoded}, body)
}

func (c *Conn) send(m Message, body Bytes) error {
	m.Size = body.Size
	err := json.NewEncoder(c.out).Encode(m)
	if err == nil && body.Size > 0 {
		_, err = io.CopyN(c.out, body.From, body.Size)
	}
	return err
}

// Strict decodes a part of a message, and refuses a field that it does not know.
func Strict(part json.RawMessage, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(part))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}
