package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

var errStalled = errors.New("the server stalled")

// leastProgress is what must arrive within the limit, so that a trickle is a stall too.
const leastProgress = 4 << 10

// stallGuard fails the read of a body that makes no progress for too long.
type stallGuard struct {
	next  http.RoundTripper
	limit time.Duration
}

func (t stallGuard) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(req.Context())
	resp, err := t.next.RoundTrip(req.WithContext(ctx))
	if err != nil {
		cancel()
		return nil, err
	}
	resp.Request = req
	resp.Body = &watchedBody{body: resp.Body, limit: t.limit, cancel: cancel}
	return resp, nil
}

type watchedBody struct {
	body   io.ReadCloser
	limit  time.Duration
	cancel context.CancelFunc

	// Since the last progress:
	waited   time.Duration
	received int
}

// Read runs the clock only while it waits, so a slow reader is no stall.
func (b *watchedBody) Read(p []byte) (int, error) {
	began, alarm := time.Now(), time.AfterFunc(b.limit-b.waited, b.cancel)
	n, err := b.body.Read(p)
	b.waited += time.Since(began)
	if b.received += n; b.received >= leastProgress {
		b.waited, b.received = 0, 0
	}
	if !alarm.Stop() {
		err = fmt.Errorf("%w for %s", errStalled, b.limit)
	}
	return n, err
}

func (b *watchedBody) Close() error {
	defer b.cancel()
	return b.body.Close()
}
