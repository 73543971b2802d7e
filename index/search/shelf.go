package search

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/opencontainers/go-digest"
	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/index"
	"github.com/capbroker/capbroker/index/search/internal/english"
	"github.com/capbroker/capbroker/index/search/internal/postings"
)

// format must change whenever the same contract would be indexed differently.
const format = 1

// shelf is one source, with the terms of the newest version of each of its ids.
type shelf struct {
	index.Source
	postings.File
	mapped []byte
}

func (s *shelf) close() {
	if s.mapped != nil {
		_ = unix.Munmap(s.mapped)
	}
}

// openShelf indexes the source unless the cache has it as it is now.
func openShelf(source index.Source, cache string) (*shelf, error) {
	s, origin := &shelf{Source: source}, source.Origin()
	key := fmt.Sprintf("cap search %d %d %q", format, english.Edition(), source.Stamp())
	name := filepath.Join(cache, digest.FromString(string(origin.Kind) + " " + origin.Location).Encoded()[:32])
	var current bool
	s.mapped = mapFile(name)
	if s.File, current = postings.Read(s.mapped, key); current {
		return s, nil
	}
	s.close()
	data, err := build(source, key)
	if err != nil {
		return nil, err
	}
	// A cache that cannot be written only costs time.
	if os.MkdirAll(cache, 0o700) == nil {
		_ = renameio.WriteFile(name, data, 0o600, renameio.WithTempDir(cache))
	}
	s.mapped = nil
	s.File, _ = postings.Read(data, key)
	return s, nil
}

// mapFile is safe because a cached file is replaced, and never changed.
func mapFile(name string) []byte {
	file, err := os.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil
	}
	mapped, _ := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	return mapped
}

func build(source index.Source, key string) ([]byte, error) {
	var builder postings.Builder
	var newest index.Entry
	reader := english.NewReader()
	for entry, err := range source.All() {
		switch {
		case err != nil:
			return nil, err
		case newest.Contract == nil:
		case newest.ID != entry.ID:
			addProfile(&builder, reader, newest.Contract)
		case index.Newest(newest, entry) <= 0:
			continue
		}
		newest = entry
	}
	if newest.Contract != nil {
		addProfile(&builder, reader, newest.Contract)
	}
	data, err := builder.Bytes(key)
	if err != nil {
		return nil, fault.New(fault.TooLarge, "%s: %w", source.Origin().Location, err).WithHint("split the index")
	}
	return data, nil
}
