package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	gorilla "github.com/gorilla/websocket"
	"k8s.io/client-go/transport/websocket"
	"k8s.io/streaming/pkg/httpstream"
)

const (
	// Each message begins with the number of its channel.
	stdinChannel, stdoutChannel, stderrChannel, statusChannel = 0, 1, 2, 3
	// largestMessage fits the transport's buffer. More would be sent as several frames,
	// and the server takes the first byte of every frame for a channel.
	largestMessage = 32 << 10
	// pingEvery keeps a load balancer from closing the stream of a silent guest.
	pingEvery = 15 * time.Second
)

// Stream is a container's stdin and stdout. One Read and many Writes may run at once.
type Stream struct {
	conn      *gorilla.Conn
	message   io.Reader
	writing   sync.Mutex
	complaint atomic.Pointer[string]
}

// Attach joins the only container of a running pod. The context covers only the handshake.
func (c *Client) Attach(ctx context.Context, name string) (*Stream, error) {
	conn, err := c.dial(ctx, name)
	if refusal, ok := errors.AsType[*httpstream.UpgradeFailureError](err); ok {
		err = refusal.Cause
	}
	if err != nil {
		return nil, c.explain("attach to the pod", err)
	}
	var ping func()
	ping = func() {
		if conn.WriteControl(gorilla.PingMessage, nil, time.Time{}) == nil {
			time.AfterFunc(pingEvery, ping)
		}
	}
	time.AfterFunc(pingEvery, ping)
	return &Stream{conn: conn}, nil
}

func (c *Client) dial(ctx context.Context, name string) (*gorilla.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	address := c.pods(c.rest.Get()).Name(name).SubResource("attach").Param("stdin", "true").
		Param("stdout", "true").Param("stderr", "true").URL()
	request, err := http.NewRequestWithContext(quiet(ctx), http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	transport, holder, err := websocket.RoundTripperFor(c.config)
	if err != nil {
		return nil, err
	}
	return websocket.Negotiate(transport, holder, request, "v5.channel.k8s.io", "v4.channel.k8s.io")
}

// Read reads stdout.
func (s *Stream) Read(p []byte) (int, error) {
	for {
		if s.message != nil {
			n, err := s.message.Read(p)
			if errors.Is(err, io.EOF) {
				s.message, err = nil, nil
			}
			if n > 0 || err != nil || len(p) == 0 {
				return n, err
			}
			continue
		}
		_, message, err := s.conn.NextReader()
		if gorilla.IsCloseError(err, gorilla.CloseNormalClosure) {
			return 0, io.EOF
		}
		if err != nil {
			return 0, err
		}
		var channel [1]byte
		_, _ = message.Read(channel[:])
		switch channel[0] {
		case stdoutChannel:
			s.message = message
		case stderrChannel:
			text, _ := io.ReadAll(io.LimitReader(message, 200))
			s.complain(string(text))
		case statusChannel:
			var status Cause
			_ = json.NewDecoder(io.LimitReader(message, largestMessage)).Decode(&status)
			s.complain(fmt.Sprintf("%.200s", status.Message))
		}
	}
}

func (s *Stream) complain(text string) {
	if text != "" {
		s.complaint.CompareAndSwap(nil, &text)
	}
}

// Complaint is the first line that Read has passed over, if any: of stderr, or of the
// server's reason for ending the stream.
func (s *Stream) Complaint() string {
	line, _, _ := strings.Cut(*cmp.Or(s.complaint.Load(), new("")), "\n")
	return line
}

// Write writes to stdin.
func (s *Stream) Write(p []byte) (n int, err error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	for piece := range slices.Chunk(p, largestMessage) {
		if err := s.conn.WriteMessage(gorilla.BinaryMessage, slices.Concat([]byte{stdinChannel}, piece)); err != nil {
			return n, err
		}
		n += len(piece)
	}
	return n, nil
}

// Close drops the connection, which ends the container's stdin.
func (s *Stream) Close() error { return s.conn.Close() }
