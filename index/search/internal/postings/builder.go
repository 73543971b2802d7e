package postings

import (
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"slices"
)

// Builder collects documents. Its zero value is ready.
type Builder struct {
	ids     []string
	records [][]byte
	terms   map[string][]byte
}

// Add starts a document. Ids must come in order.
func (b *Builder) Add(id string, record []byte) {
	b.ids, b.records = append(b.ids, id), append(b.records, record)
}

// Post notes a term of the latest document, once.
func (b *Builder) Post(term string, weight uint8) {
	if b.terms == nil {
		b.terms = map[string][]byte{}
	}
	b.terms[term] = binary.LittleEndian.AppendUint32(b.terms[term], uint32(len(b.ids)-1)<<8|uint32(weight))
}

// Bytes is the file that Read takes.
func (b *Builder) Bytes(key string) ([]byte, error) {
	terms := slices.Sorted(maps.Keys(b.terms))
	postings := make([][]byte, len(terms))
	for i, term := range terms {
		postings[i] = b.terms[term]
	}
	file := appendList(appendList([]byte(key+"\n"), b.ids, b.records), terms, postings)
	if len(b.ids) > 1<<24 || len(file) > math.MaxUint32 {
		return nil, errors.New("there are too many documents to index")
	}
	return file, nil
}

func appendList(file []byte, names []string, values [][]byte) []byte {
	file = binary.LittleEndian.AppendUint32(file, uint32(len(names)))
	end := 0
	mark := func(length int) {
		end += length
		file = binary.LittleEndian.AppendUint32(file, uint32(end))
	}
	mark(0)
	for _, name := range names {
		mark(len(name))
	}
	for _, value := range values {
		mark(len(value))
	}
	file = slices.Grow(file, end)
	for _, name := range names {
		file = append(file, name...)
	}
	for _, value := range values {
		file = append(file, value...)
	}
	return file
}
