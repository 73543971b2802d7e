package store

import (
	_ "crypto/sha256" // go-digest needs the hash linked in
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/store/readahead"
)

// cacheStep is how much of a blob is sent to the disk, or dropped from memory, at a time.
const cacheStep = 4 << 20

// Path is where a valid digest's bytes are, if they are stored.
func (s *Store) Path(d digest.Digest) string { return s.path(blobsDir, d.Encoded()) }

func storable(d digest.Digest) bool {
	return d.Validate() == nil && d.Algorithm() == digest.SHA256
}

// Put stores all of r, or nothing if want is set and the bytes differ from it.
func (s *Store) Put(r io.Reader, want digest.Digest) (digest.Digest, error) {
	if want != "" && !storable(want) {
		return "", fault.New(fault.Unsupported, "%.160q is not a SHA-256 digest", want).
			WithHint(`content is stored by "sha256:" and 64 lower-case hex digits`)
	}
	got, err := s.put(r, want)
	return got, s.explain(err)
}

func (s *Store) put(r io.Reader, want digest.Digest) (digest.Digest, error) {
	file, err := s.scratchFile()
	if err != nil {
		return "", err
	}
	defer file.discard()
	written := readahead.New(io.TeeReader(r, &eagerWriter{file: file.File}))
	defer written.Close()
	got, err := digest.FromReader(written)
	if err != nil {
		return "", err
	}
	if want != "" && got != want {
		return "", fault.New(fault.Integrity, "the bytes hash to %s, not %s", got, want).
			WithHint("nothing was stored; if it happens again, the source has been changed")
	}
	if err := file.Sync(); err != nil {
		return "", err
	}
	s.fresh.add(got)
	// The folder is not synced: a power cut may lose the name, never the bytes behind it.
	return got, publish(file.Name(), s.Path(got))
}

// eagerWriter sends a file to the disk while it grows, so that the sync at its
// end has little left to wait for.
type eagerWriter struct {
	file         *os.File
	sent, unsent int64
}

func (w *eagerWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	if w.unsent += int64(n); w.unsent >= cacheStep {
		startWriteback(w.file, w.sent, w.unsent)
		w.sent, w.unsent = w.sent+w.unsent, 0
	}
	return n, err
}

// Open fails with fs.ErrNotExist for content that is not stored.
func (s *Store) Open(d digest.Digest) (*os.File, error) {
	if !storable(d) {
		return nil, fmt.Errorf("%.160q: %w", d, fs.ErrNotExist)
	}
	return os.Open(s.Path(d))
}

// ReadOnce reads a blob from its start, and gives the kernel back the cache of what
// has been read. The files that it is unpacked into then take that memory, which
// in a virtual machine costs far less than memory that has not been touched yet.
func ReadOnce(blob *os.File) io.Reader { return &onceReader{file: blob} }

type onceReader struct {
	file          *os.File
	dropped, read int64
}

func (r *onceReader) Read(p []byte) (int, error) {
	n, err := r.file.Read(p)
	if r.read += int64(n); r.read-r.dropped >= cacheStep || err != nil {
		dropCache(r.file, r.dropped, r.read-r.dropped)
		r.dropped = r.read
	}
	return n, err
}

func (s *Store) stat(d digest.Digest) (fs.FileInfo, bool) {
	if !storable(d) {
		return nil, false
	}
	info, err := os.Stat(s.Path(d))
	return info, err == nil
}

// Has reports whether d is stored.
func (s *Store) Has(d digest.Digest) bool {
	_, stored := s.stat(d)
	return stored
}

// Touch marks content as used, so that GC removes it last.
func (s *Store) Touch(digests ...digest.Digest) {
	for _, d := range digests {
		if info, stored := s.stat(d); stored {
			markUsed(s.Path(d), info.ModTime())
		}
	}
}
