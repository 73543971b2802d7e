package fetch

import (
	"io"

	"github.com/capbroker/capbroker/fault"
)

// Limit reads r, and fails with fault.TooLarge once it passes limit bytes.
// The error calls the content what.
func Limit(r io.Reader, limit int64, what string) io.Reader {
	return &limited{rest: io.LimitedReader{R: r, N: limit + 1}, limit: limit, what: what}
}

type limited struct {
	rest  io.LimitedReader
	limit int64
	what  string
}

func (l *limited) Read(p []byte) (int, error) {
	n, err := l.rest.Read(p)
	if l.rest.N == 0 {
		return max(n-1, 0), fault.New(fault.TooLarge, "%s is larger than the limit of %d bytes", l.what, l.limit)
	}
	return n, err
}
