package container

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/capbroker/capbroker/isolation/internal/wire"
)

// pingEvery is well within the init's patience, and a proxy's with an idle stream.
const pingEvery = 5 * time.Second

// session is one conversation with an init.
type session struct {
	conn    io.Closer
	mux     *wire.Mux
	proxy   *listener
	sending sync.Mutex
	answers chan wire.Event

	// ended is closed once ending is set, or never will be.
	ended  chan struct{}
	ending *wire.Ending
	// lost is closed once err is set.
	lost chan struct{}
	err  error
}

func open(conn io.ReadWriteCloser, logged bool) (*session, error) {
	var key wire.Key
	if logged {
		_, _ = rand.Read(key[:])
	}
	if _, err := conn.Write(key[:]); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrLost, err)
	}
	s := &session{
		conn: conn, mux: wire.New(unmasked{conn, key.Mask()}, conn), proxy: newListener(),
		answers: make(chan wire.Event, 1), ended: make(chan struct{}), lost: make(chan struct{}),
	}
	go func() {
		_ = s.mux.Serve(s.proxy.deliver) // listen gets its error
		_ = conn.Close()
	}()
	go s.listen()
	go s.ping()
	return s, nil
}

type unmasked struct {
	io.Reader
	mask func([]byte)
}

func (u unmasked) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	u.mask(p[:n])
	return n, err
}

func (s *session) listen() {
	end := sync.OnceFunc(func() { close(s.ended) })
	var err error
	for events := json.NewDecoder(s.mux.Stream(wire.Control)); err == nil; {
		var event wire.Event
		switch err = events.Decode(&event); {
		case err != nil:
		case event.Ending != nil && s.ending == nil:
			s.ending = event.Ending
			end()
		case len(s.answers) == 0:
			s.answers <- event
		default:
			err = wire.ErrMalformed
		}
	}
	s.err = fmt.Errorf("%w: %w", ErrLost, err)
	close(s.lost)
	end()
	_ = s.conn.Close()
}

func (s *session) ping() {
	for ticks := time.Tick(pingEvery); ; {
		select {
		case <-s.lost:
			return
		case <-ticks:
			_ = s.mux.Ping()
		}
	}
}

// tell leaves a failure to be found by whoever waits for the init.
func (s *session) tell(request wire.Request) {
	s.sending.Lock()
	defer s.sending.Unlock()
	if json.NewEncoder(s.mux.Stream(wire.Control)).Encode(request) != nil {
		_ = s.conn.Close()
	}
}

func (s *session) ask(request wire.Request) (wire.Event, error) {
	defer s.hangUpAfter(answerWithin)()
	s.tell(request)
	select {
	case event := <-s.answers:
		if event.Failure != "" {
			return event, errors.New(event.Failure)
		}
		return event, nil
	case <-s.lost:
		return wire.Event{}, s.err
	}
}

func (s *session) look(at wire.Look) (*wire.Sight, error) {
	event, err := s.ask(wire.Request{Look: &at})
	if err == nil && event.Sight == nil {
		err = wire.ErrMalformed
	}
	return event.Sight, err
}

// hangUpAfter keeps a frozen container from holding the broker.
func (s *session) hangUpAfter(wait time.Duration) (cancel func() bool) {
	return time.AfterFunc(wait, func() { _ = s.conn.Close() }).Stop
}
