package index

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"sort"

	"github.com/capbroker/capbroker/fault"
)

// table is the source for an index. It reads a cached copy: a line of header, then
// "ID TAB CONTRACT" lines in order, so that one id is found by bisection.
type table struct {
	header
	path string
	// seen is the record of the newest signed index that has been at its location.
	seen string
	// dir is empty for an index on a server.
	dir      string
	problems []error
}

type header struct {
	// Key is all that the copy depends on, besides a server.
	Key     string
	Source  Origin
	Indexes []string
	ETag    string
}

// load reports whether the cache holds a copy with the table's key.
func (t *table) load() bool {
	file, err := os.Open(t.path)
	if err != nil {
		return false
	}
	defer file.Close()
	var found header
	if json.NewDecoder(file).Decode(&found) != nil || found.Key != t.Key {
		return false
	}
	t.header = found
	return true
}

func (t *table) save(contracts []*Contract) error {
	if err := os.MkdirAll(filepath.Dir(t.path), 0o700); err != nil {
		return err
	}
	pending, err := os.CreateTemp(filepath.Dir(t.path), "*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(pending.Name())
	w := bufio.NewWriterSize(pending, 256<<10)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(t.header)
	for i := 0; i < len(contracts) && err == nil; i++ {
		_, _ = w.WriteString(contracts[i].ID + "\t")
		err = encoder.Encode(contracts[i])
	}
	if err := errors.Join(err, w.Flush(), pending.Sync(), pending.Close()); err != nil {
		return err
	}
	return os.Rename(pending.Name(), t.path)
}

func (t *table) Origin() Origin    { return t.Source }
func (t *table) Problems() []error { return t.problems }
func (t *table) Stamp() string     { return t.Source.Digest.String() }

// line is one contract, not yet parsed.
type line struct{ id, contract []byte }

// from gives the lines from the first whose id is not less than id.
func (t *table) from(id string) iter.Seq2[line, error] {
	return func(yield func(line, error) bool) {
		file, err := os.Open(t.path)
		if err != nil {
			yield(line{}, t.damaged(err))
			return
		}
		defer file.Close()
		size, _ := file.Seek(0, io.SeekEnd)
		r := bufio.NewReader(nil)
		// Skipping to the next line also skips the header.
		seek := func(offset int) {
			r.Reset(io.NewSectionReader(file, int64(offset), size))
			_, _ = r.ReadBytes('\n')
		}
		seek(sort.Search(int(size), func(offset int) bool {
			seek(offset)
			found, err := r.ReadSlice('\t')
			return err != nil || string(found[:len(found)-1]) >= id
		}))
		for {
			text, err := r.ReadBytes('\n')
			if len(text) == 0 && errors.Is(err, io.EOF) {
				return
			} else if err != nil {
				yield(line{}, t.damaged(err))
				return
			}
			if id, contract, _ := bytes.Cut(text, []byte("\t")); !yield(line{id, contract}, nil) {
				return
			}
		}
	}
}

func (t *table) damaged(err error) error {
	_ = os.Remove(t.path)
	return fault.New(fault.Integrity, "the cached copy of %s was damaged: %w", t.Source.Location, err).WithHint("try again, which makes a new one")
}

func (t *table) entry(l line) (Entry, error) {
	c := new(Contract)
	if err := c.UnmarshalJSON(l.contract); err != nil {
		return Entry{}, t.damaged(fmt.Errorf("%.80s: %w", l.id, err))
	}
	return Entry{Contract: c, Source: t.Source, Dir: t.dir}, nil
}

func (t *table) IDs() (ids []string, _ error) {
	for l, err := range t.from("") {
		if err != nil {
			return nil, err
		}
		ids = append(ids, string(l.id))
	}
	return slices.Compact(ids), nil
}

func (t *table) Lookup(id string) (entries []Entry, _ error) {
	for l, err := range t.from(id) {
		if err != nil || string(l.id) != id {
			return entries, err
		}
		entry, err := t.entry(l)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func (t *table) All() iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for l, err := range t.from("") {
			var entry Entry
			if err == nil {
				entry, err = t.entry(l)
			}
			if !yield(entry, err) || err != nil {
				return
			}
		}
	}
}
