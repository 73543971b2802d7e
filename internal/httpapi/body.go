package httpapi

import (
	"io"

	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/fault"
)

const (
	mostBodyBytes     = 16 * ops.MostRequestBytes
	mostBodyBytesEach = 4 * ops.MostRequestBytes
	// The start of a body is free, as its headers are, so that an approval or a
	// cancellation gets in whatever else is being read.
	freeBodyBytes = 32 << 10
)

// body charges a request's bytes to its actor as they arrive.
type body struct {
	source        io.Reader
	shares        *shares
	actor         string
	read, charged int
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.source.Read(p)
	b.read += n
	if due := b.read - freeBodyBytes - b.charged; due > 0 {
		if !b.shares.take(b.actor, due) {
			return 0, fault.New(ops.Overloaded, "the server holds too many large requests").WithHint("try again in a second")
		}
		b.charged += due
	}
	return n, err
}

func (b *body) release() {
	b.shares.giveBack(b.actor, b.charged)
	b.charged = 0
}

func (b *body) readAll(most int) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(b, int64(most)+1))
	switch {
	case len(content) > most:
		err = ops.TooLarge()
	case err == nil:
		return content, nil
	case !fault.Is(err, ops.Overloaded):
		return nil, fault.New(fault.Usage, "cannot read the request: %w", err)
	}
	b.release()
	// Many clients read no answer until they have sent everything.
	_, _ = io.CopyN(io.Discard, b.source, 4*ops.MostRequestBytes)
	return nil, err
}
