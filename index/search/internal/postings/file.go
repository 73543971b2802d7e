package postings

import (
	"bytes"
	"encoding/binary"
	"iter"
	"sort"
)

// File is a key, then the sorted lists of ids and of terms.
type File struct{ ids, terms list }

// list is a count, then the offsets that bound every name and every value, then their bytes.
type list struct {
	offsets, data []byte
}

const word = 4

func wordAt(b []byte, i int) int { return int(binary.LittleEndian.Uint32(b[i*word:])) }

// Read reports false unless data is a whole file that was written with this key.
// The File refers to data.
func Read(data []byte, key string) (f File, ok bool) {
	rest, ok := bytes.CutPrefix(data, []byte(key+"\n"))
	for _, l := range []*list{&f.ids, &f.terms} {
		if !ok || len(rest) < word {
			return File{}, false
		}
		count := 2*wordAt(rest, 0) + 1
		if rest = rest[word:]; len(rest) < count*word || len(rest)-count*word < wordAt(rest, count-1) {
			return File{}, false
		}
		l.offsets, rest = rest[:count*word], rest[count*word:]
		l.data, rest = rest[:wordAt(l.offsets, count-1)], rest[wordAt(l.offsets, count-1):]
	}
	return f, len(rest) == 0
}

func (l list) len() int { return len(l.offsets) / word / 2 }

// piece is empty where the file is damaged.
func (l list) piece(i int) []byte {
	if from, to := wordAt(l.offsets, i), wordAt(l.offsets, i+1); from <= to && to <= len(l.data) {
		return l.data[from:to]
	}
	return nil
}

func (l list) name(i int) []byte  { return l.piece(i) }
func (l list) value(i int) []byte { return l.piece(l.len() + i) }

func (l list) find(name string) (int, bool) {
	return sort.Find(l.len(), func(i int) int { return bytes.Compare([]byte(name), l.name(i)) })
}

// Len is the number of documents. They are numbered in the order of their ids.
func (f File) Len() int { return f.ids.len() }

// Has reports whether a document has this id.
func (f File) Has(id string) bool {
	_, found := f.ids.find(id)
	return found
}

// ID is a document's id.
func (f File) ID(doc int) string { return string(f.ids.name(doc)) }

// Record is what was stored with a document.
func (f File) Record(doc int) string { return string(f.ids.value(doc)) }

// Terms gives the terms that start with prefix, in order.
func (f File) Terms(prefix string) iter.Seq[string] {
	return func(yield func(string) bool) {
		i, _ := f.terms.find(prefix)
		for i < f.terms.len() && bytes.HasPrefix(f.terms.name(i), []byte(prefix)) && yield(string(f.terms.name(i))) {
			i++
		}
	}
}

// Postings are the documents that hold a term, each with the term's weight there.
type Postings []byte

// Lookup is empty for an unknown term.
func (f File) Lookup(term string) Postings {
	if i, found := f.terms.find(term); found {
		return f.terms.value(i)
	}
	return nil
}

// Len is the number of documents.
func (p Postings) Len() int { return len(p) / word }

// At gives one posting. In a damaged file, doc may be out of range.
func (p Postings) At(i int) (doc int, weight uint8) {
	packed := wordAt(p, i)
	return packed >> 8, uint8(packed)
}
