package binder

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/binderwire"
	"github.com/capbroker/capbroker/workload"
)

// remoteHost is the Host of a served binder: the broker, at the other end of its streams.
type remoteHost struct {
	turn sync.Mutex
	conn *binderwire.Conn
	// stored has the digests that this process put.
	stored sync.Map
}

// call decodes the answer into result and copies its bytes to sink. Either may be nil.
func (h *remoteHost) call(method string, params any, body binderwire.Bytes, result any, sink io.Writer) error {
	h.turn.Lock()
	defer h.turn.Unlock()
	if err := h.conn.Ask(method, params, body); err != nil {
		return err
	}
	answer, err := h.conn.Receive()
	switch {
	case err != nil:
		return fmt.Errorf("the broker did not answer %s: %w", method, err)
	case answer.Error != nil:
		return answer.Error
	case sink != nil:
		_, err = io.Copy(sink, h.conn.Body())
	case result != nil:
		err = json.Unmarshal(answer.Result, result)
	}
	return err
}

// Put reads r before it takes its turn, so that downloads overlap.
func (h *remoteHost) Put(r io.Reader, want digest.Digest) (digest.Digest, error) {
	var size int64
	file, err := spool(func(w io.Writer) (err error) {
		size, err = io.Copy(w, r)
		return err
	})
	if err != nil {
		return "", err
	}
	defer file.Close()
	var put binderwire.Blob
	if err := h.call(binderwire.Put, binderwire.Blob{Digest: want}, binderwire.Bytes{Size: size, From: file}, &put, nil); err != nil {
		return "", err
	}
	h.stored.Store(put.Digest, true)
	return put.Digest, nil
}

func (h *remoteHost) Open(d digest.Digest) (*os.File, error) {
	file, err := spool(func(w io.Writer) error {
		return h.call(binderwire.Get, binderwire.Blob{Digest: d}, binderwire.Bytes{}, nil, w)
	})
	if fault.Is(err, fault.NotFound) {
		err = fmt.Errorf("%s: %w", d, fs.ErrNotExist)
	}
	return file, err
}

// spool gives a file with no name that holds what fill wrote.
func spool(fill func(io.Writer) error) (*os.File, error) {
	file, err := os.CreateTemp("", "content-")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name())
	if err = fill(file); err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

func (h *remoteHost) Has(d digest.Digest) (has bool) {
	return h.call(binderwire.Has, binderwire.Blob{Digest: d}, binderwire.Bytes{}, &has, nil) == nil && has
}

func (h *remoteHost) Remember(key string, value []byte) error {
	return h.call(binderwire.Remember, binderwire.Memo{Key: key}, binderwire.Of(value), nil, nil)
}

func (h *remoteHost) Recall(key string) ([]byte, bool) {
	var value bytes.Buffer
	err := h.call(binderwire.Recall, binderwire.Memo{Key: key}, binderwire.Bytes{}, nil, &value)
	return value.Bytes(), err == nil
}

func (h *remoteHost) Bind(_ context.Context, req Request) (binding *Binding, err error) {
	err = h.call(binderwire.Bind, req, binderwire.Bytes{}, &binding, nil)
	return binding, err
}

func (*remoteHost) Unpack(context.Context, workload.Layer) error { return nil }

func (h *remoteHost) RunHelper(_ context.Context, helper workload.Workload, stdin io.Reader, stdout io.Writer) (err error) {
	var input []byte
	if stdin != nil {
		if input, err = io.ReadAll(stdin); err != nil {
			return err
		}
	}
	return h.call(binderwire.Run, helper, binderwire.Of(input), nil, stdout)
}

func (*remoteHost) Track(_ string, _ int64, body io.ReadCloser) io.ReadCloser { return body }
