package fetch

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// Download is Do for a GET of content that the caller verifies by digest. When
// the body breaks off, reading carries on from the same byte of a new response.
func Download(client *http.Client, req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Accept-Encoding", "identity") // offsets must count the bytes as they are sent
	resp, err := Do(client, req.Clone(req.Context()))
	if err != nil {
		return nil, err
	}
	resp.Body = &resumingBody{ReadCloser: resp.Body, client: client, req: req, size: resp.ContentLength}
	return resp, nil
}

type resumingBody struct {
	io.ReadCloser
	client *http.Client
	req    *http.Request
	size   int64

	offset    int64
	resumedAt int64
	setbacks  int // breaks in a row with little progress between them
}

func (b *resumingBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.offset += int64(n)
	if err != nil && b.offset == b.size {
		return n, io.EOF
	}
	for err != nil && b.worthResuming(err) {
		var final bool
		if final, err = b.resume(); final {
			break
		}
	}
	return n, err
}

func (b *resumingBody) worthResuming(err error) bool {
	stalledAgain := errors.Is(err, errStalled) && b.offset == b.resumedAt
	return !errors.Is(err, io.EOF) && !stalledAgain && b.setbacks < maxRetries && b.req.Context().Err() == nil
}

// resume replaces the body. A request that fails is final, since the client
// has retried it already.
func (b *resumingBody) resume() (final bool, err error) {
	const progress = 1 << 20
	if b.offset-b.resumedAt >= progress {
		b.setbacks = 0
	}
	b.setbacks++
	b.resumedAt = b.offset
	_ = b.Close()

	req := b.req.Clone(b.req.Context())
	rest := fmt.Sprintf("bytes=%d-", b.offset)
	if b.size > 0 {
		rest += fmt.Sprint(b.size - 1) // some registries refuse an open range
	}
	req.Header.Set("Range", rest)
	resp, err := Do(b.client, req) //nolint:bodyclose // b takes the body over
	if err != nil {
		return true, err
	}
	b.ReadCloser = resp.Body
	if strings.HasPrefix(resp.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", b.offset)) {
		return false, nil
	}
	// The server ignored the range and began again.
	if _, err = io.CopyN(io.Discard, resp.Body, b.offset); errors.Is(err, io.EOF) {
		return true, Failure(req.URL, io.ErrUnexpectedEOF)
	}
	return false, err
}
