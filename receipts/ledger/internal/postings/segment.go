package postings

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
)

// ErrAltered is the error of reading what a Builder with the same Layout did not write.
var ErrAltered = errors.New("it has been altered")

// Segment reads a file, and checks each block that it reads.
type Segment struct {
	Layout
	File *io.SectionReader
}

// List is the records that have one term.
type List struct {
	gaps    []byte
	records int
}

// Offsets yields them in ascending order.
func (l List) Offsets(yield func(int) bool) {
	offset := 0
	for rest := l.gaps; len(rest) > 0; {
		gap, n := binary.Uvarint(rest)
		if n <= 0 || gap >= uint64(l.records-offset) {
			return
		}
		if offset, rest = offset+int(gap), rest[n:]; !yield(offset) {
			return
		}
	}
}

// Last is the greatest offset.
func (l List) Last() (last int) {
	for offset := range l.Offsets {
		last = offset
	}
	return last
}

// Span gives the least and the greatest of Times.
func (s *Segment) Span() (least, greatest int64, err error) {
	span, err := s.words(spanBlock, 2)
	if err != nil {
		return 0, 0, err
	}
	return span[0], span[1], nil
}

// Times has one for each record.
func (s *Segment) Times() ([]int64, error) { return s.words(timesBlock, s.Records) }

// Lookup visits a term, if any record has it.
func (s *Segment) Lookup(field int, term string, visit func(List)) error {
	return s.walk(s.bucket(field, term), func(found []byte, records List) {
		if string(found) == term {
			visit(records)
		}
	})
}

// Terms visits each term of a field.
func (s *Segment) Terms(field int, visit func(string, List)) error {
	n := s.bucketsPerField()
	for i := range n {
		if err := s.walk(firstBucket+field*n+i, func(term []byte, records List) { visit(string(term), records) }); err != nil {
			return err
		}
	}
	return nil
}

func (s *Segment) walk(bucket int, visit func([]byte, List)) error {
	rest, err := s.block(bucket)
	next := func() (part []byte) {
		size, n := binary.Uvarint(rest)
		if n <= 0 || size > uint64(len(rest)-n) {
			rest, err = nil, ErrAltered
			return nil
		}
		part, rest = rest[n:][:size], rest[n:][size:]
		return part
	}
	for len(rest) > 0 {
		term := next()
		visit(term, List{next(), s.Records})
	}
	return err
}

func (s *Segment) words(block, count int) ([]int64, error) {
	content, err := s.block(block)
	if err != nil {
		return nil, err
	}
	if len(content) != count*wordBytes {
		return nil, ErrAltered
	}
	words := make([]int64, count)
	for i := range words {
		words[i] = int64(binary.BigEndian.Uint64(content[i*wordBytes:]))
	}
	return words, nil
}

// block does not trust the table of offsets: wrong ones lead to a wrong seal.
func (s *Segment) block(number int) ([]byte, error) {
	bounds, err := s.read(uint64(number*wordBytes), uint64((number+2)*wordBytes))
	if err != nil {
		return nil, err
	}
	sealed, err := s.read(binary.BigEndian.Uint64(bounds), binary.BigEndian.Uint64(bounds[wordBytes:]))
	if err != nil {
		return nil, err
	}
	size := len(sealed) - sha256.Size
	if size < 0 || !hmac.Equal(sealed[size:], s.seal(number, sealed[:size])) {
		return nil, ErrAltered
	}
	return sealed[:size], nil
}

func (s *Segment) read(from, to uint64) ([]byte, error) {
	if from >= to || to > uint64(s.File.Size()) {
		return nil, ErrAltered
	}
	content := make([]byte, to-from)
	_, err := s.File.ReadAt(content, int64(from))
	return content, err
}
