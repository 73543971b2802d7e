package postings

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"
)

// Builder collects a segment, in any order. The same content always gives the same bytes.
type Builder struct {
	layout Layout
	times  []int64
	fields []map[string]*[]uint16
}

// NewBuilder starts an empty segment.
func NewBuilder(layout Layout) *Builder {
	b := &Builder{layout: layout, times: make([]int64, layout.Records)}
	for range layout.Fields {
		b.fields = append(b.fields, map[string]*[]uint16{})
	}
	return b
}

// SetTime gives the record at offset its time.
func (b *Builder) SetTime(offset int, time int64) { b.times[offset] = time }

// Add says that the record at offset has a term.
func (b *Builder) Add(field int, term string, offset int) {
	list := b.list(field, term)
	*list = append(*list, uint16(offset))
}

func (b *Builder) list(field int, term string) *[]uint16 {
	list := b.fields[field][term]
	if list == nil {
		list = new([]uint16)
		b.fields[field][term] = list
	}
	return list
}

// Absorb adds all of a smaller segment, whose first record is at base.
func (b *Builder) Absorb(part *Segment, base int) error {
	times, err := part.Times()
	copy(b.times[base:], times)
	for field := 0; field < len(b.fields) && err == nil; field++ {
		err = part.Terms(field, func(term string, records List) {
			list := b.list(field, term)
			for offset := range records.Offsets {
				*list = append(*list, uint16(base+offset))
			}
		})
	}
	return err
}

// Encode gives the segment's file.
func (b *Builder) Encode() []byte {
	blocks := make([][]byte, b.layout.blocks())
	blocks[spanBlock] = appendWords(nil, slices.Min(b.times), slices.Max(b.times))
	blocks[timesBlock] = appendWords(nil, b.times...)
	buckets := make([][]posting, len(blocks))
	for field, terms := range b.fields {
		for term, offsets := range terms {
			bucket := b.layout.bucket(field, term)
			buckets[bucket] = append(buckets[bucket], posting{term, *offsets})
		}
	}
	size := 0
	for i, bucket := range buckets {
		blocks[i] = appendPostings(blocks[i], bucket)
		size += len(blocks[i]) + sha256.Size
	}
	file := slices.Grow(make([]byte, (len(blocks)+1)*wordBytes), size)
	binary.BigEndian.PutUint64(file, uint64(len(file)))
	for i, block := range blocks {
		file = append(append(file, block...), b.layout.seal(i, block)...)
		binary.BigEndian.PutUint64(file[(i+1)*wordBytes:], uint64(len(file)))
	}
	return file
}

type posting struct {
	term    string
	offsets []uint16
}

func appendPostings(to []byte, bucket []posting) []byte {
	slices.SortFunc(bucket, func(a, b posting) int { return strings.Compare(a.term, b.term) })
	var gaps []byte
	for _, p := range bucket {
		slices.Sort(p.offsets)
		gaps = gaps[:0]
		last := uint16(0)
		for i, offset := range p.offsets {
			if i == 0 || offset != last {
				gaps, last = binary.AppendUvarint(gaps, uint64(offset-last)), offset
			}
		}
		to = appendSized(appendSized(to, []byte(p.term)), gaps)
	}
	return to
}

func appendWords(to []byte, words ...int64) []byte {
	for _, word := range words {
		to = binary.BigEndian.AppendUint64(to, uint64(word))
	}
	return to
}

func appendSized(to, content []byte) []byte {
	return append(binary.AppendUvarint(to, uint64(len(content))), content...)
}
