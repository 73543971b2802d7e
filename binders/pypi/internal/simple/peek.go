package simple

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/capbroker/capbroker/internal/fetch"
	"github.com/capbroker/capbroker/internal/wheel"
)

// Peek opens a wheel of more than minSize bytes where it is, by range requests.
// What it reads is not verified. It returns nil if the wheel is smaller, or
// cannot be read that way: a download will then do, or say what is wrong.
func (c *Client) Peek(ctx context.Context, f File, minSize int64) *wheel.Wheel {
	address, err := f.address("")
	if err != nil {
		return nil
	}
	size := f.Size
	if size == 0 {
		resp, err := fetch.Do(c.HTTP, c.request(ctx, http.MethodHead, address))
		if err != nil {
			return nil
		}
		_ = resp.Body.Close()
		size = resp.ContentLength
	}
	if size <= minSize {
		return nil
	}
	remote, err := wheel.Read(&remoteFile{ctx: ctx, client: c, address: address, size: size, window: firstWindow}, size)
	if err != nil {
		return nil
	}
	return remote
}

// A zip's directory and METADATA are most often in its last bytes.
const (
	firstWindow = 256 << 10
	maxWindow   = 4 << 20
	// maxRanges leaves room for the largest directory and METADATA together.
	maxRanges = 32
)

// remoteFile keeps the ranges that it has read. It is for one goroutine.
type remoteFile struct {
	ctx     context.Context
	client  *Client
	address *url.URL
	size    int64
	window  int64
	ranges  []byteRange
}

type byteRange struct {
	start int64
	data  []byte
}

func (f *remoteFile) ReadAt(p []byte, offset int64) (int, error) {
	done := 0
	for done < len(p) {
		at := offset + int64(done)
		if at < 0 || at >= f.size {
			return done, io.EOF
		}
		held, err := f.rangeAround(at)
		if err != nil {
			return done, err
		}
		done += copy(p[done:], held.data[at-held.start:])
	}
	return done, nil
}

func (f *remoteFile) rangeAround(offset int64) (byteRange, error) {
	for _, held := range f.ranges {
		if held.start <= offset && offset-held.start < int64(len(held.data)) {
			return held, nil
		}
	}
	if len(f.ranges) == maxRanges {
		return byteRange{}, errors.New("the wheel takes too many range requests")
	}
	length := min(f.window, f.size)
	start := min(offset, f.size-length)
	f.window = min(2*f.window, maxWindow)

	req := f.client.request(f.ctx, http.MethodGet, f.address)
	span := fmt.Sprintf("%d-%d", start, start+length-1)
	req.Header.Set("Range", "bytes="+span)
	resp, err := fetch.Do(f.client.HTTP, req)
	if err != nil {
		return byteRange{}, err
	}
	defer resp.Body.Close()
	if resp.Header.Get("Content-Range") != fmt.Sprintf("bytes %s/%d", span, f.size) {
		return byteRange{}, errors.New("the server does not serve ranges")
	}
	fetched := byteRange{start, make([]byte, length)}
	if _, err := io.ReadFull(resp.Body, fetched.data); err != nil {
		return byteRange{}, err
	}
	f.ranges = append(f.ranges, fetched)
	return fetched, nil
}
