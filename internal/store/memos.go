package store

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/internal/plainfile"
)

func (s *Store) memoPath(key string) string {
	return s.path(memosDir, digest.FromString(key).Encoded())
}

// Remember keeps a small result that can be worked out again. It is not synced:
// a memo that a power cut tears fails its checksum, and counts as forgotten.
func (s *Store) Remember(key string, value []byte) error { return s.explain(s.remember(key, value)) }

func (s *Store) remember(key string, value []byte) error {
	file, err := s.scratchFile()
	if err != nil {
		return err
	}
	defer file.discard()
	if _, err := file.Write(slices.Concat(value, seal(value))); err != nil {
		return err
	}
	return publish(file.Name(), s.memoPath(key))
}

// Recall returns what Remember kept.
func (s *Store) Recall(key string) ([]byte, bool) {
	file, err := plainfile.Open(s.memoPath(key), os.O_RDONLY)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	value, marked, whole := readMemo(file)
	if !whole {
		return nil, false
	}
	markUsed(file.Name(), marked)
	return value, true
}

// seal ends a memo. It is inverted so that a file of zeros does not pass.
func seal(value []byte) []byte {
	return binary.BigEndian.AppendUint32(nil, ^crc32.ChecksumIEEE(value))
}

func readMemo(file *os.File) (value []byte, marked time.Time, whole bool) {
	info, err := file.Stat()
	if err != nil || info.Size() < crc32.Size {
		return nil, marked, false
	}
	sealed := make([]byte, info.Size())
	_, err = io.ReadFull(file, sealed)
	value = sealed[:len(sealed)-crc32.Size]
	return value, info.ModTime(), err == nil && bytes.Equal(sealed[len(value):], seal(value))
}
