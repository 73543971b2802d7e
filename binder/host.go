package binder

import (
	"context"
	"io"
	"os"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/workload"
)

// Content is the store of verified, immutable bytes.
type Content interface {
	// Put stores all of r. If want is not empty and the bytes differ from it,
	// nothing is stored and the error is a fault.Integrity.
	Put(r io.Reader, want digest.Digest) (digest.Digest, error)
	// Open fails with fs.ErrNotExist for content that is not stored.
	Open(d digest.Digest) (*os.File, error)
	Has(d digest.Digest) bool

	// Remember and Recall keep a small result that can be worked out again. It
	// may be forgotten at any time, as may any content that it names.
	Remember(key string, value []byte) error
	Recall(key string) ([]byte, bool)
}

// Host is what the registry lends a binder. It is safe for concurrent use.
type Host interface {
	Content

	// Bind binds another locator, such as a runtime's image.
	Bind(ctx context.Context, req Request) (*Binding, error)

	// Unpack turns a stored layer into files now. It is optional, and lets that
	// work overlap with other downloads.
	Unpack(ctx context.Context, layer workload.Layer) error

	// RunHelper runs the binder's own command in a sandbox with no grants. The
	// command must not run code of the artifact. Any ending but exit status 0
	// is an error that quotes the end of its stderr.
	RunHelper(ctx context.Context, helper workload.Workload, stdin io.Reader, stdout io.Writer) error

	// Track reports a download's progress as body is read, until the result is
	// closed, which also closes body. An unknown size is -1.
	Track(name string, size int64, body io.ReadCloser) io.ReadCloser
}
