package wasmfile

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"unicode/utf8"

	"github.com/capbroker/capbroker/fault"
)

// Limits on a module. The counts are those that browsers apply.
const (
	MaxBytes     = 512 << 20
	maxEntries   = 1_000_000
	maxArity     = 1000
	maxNameBytes = 100_000
)

// decoder reads the primitives of the binary format. Its first error sticks,
// and every read after it gives zero.
type decoder struct {
	source *bufio.Reader
	offset int64
	// end is where the current section stops.
	end int64
	err error
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

func (d *decoder) malformed(what string) {
	d.fail(fault.New(fault.Integrity, "the WASM module is malformed at byte %d: %s", d.offset, what).
		WithHint("build or download it again"))
}

func (d *decoder) unsupported(feature string) {
	d.fail(fault.New(fault.Unsupported, "the WASM module uses %s, which cannot run here", feature).
		WithHint("build it for plain wasm32-wasip1"))
}

// advance claims the next n bytes of the section.
func (d *decoder) advance(n int64) bool {
	if d.offset+n > d.end {
		d.malformed("a section is shorter than its content")
	}
	d.offset += n
	return d.err == nil
}

func (d *decoder) check(err error) {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		d.malformed("it is cut short")
	}
	d.fail(err)
}

// ReadByte lets encoding/binary read LEB128 numbers from the section.
func (d *decoder) ReadByte() (byte, error) {
	if !d.advance(1) {
		return 0, d.err
	}
	b, err := d.source.ReadByte()
	d.check(err)
	return b, d.err
}

func (d *decoder) byte() byte {
	b, _ := d.ReadByte()
	return b
}

func (d *decoder) number() uint32 {
	n, err := binary.ReadUvarint(d)
	if err != nil || n > math.MaxUint32 {
		d.malformed("a number is too long")
		return 0
	}
	return uint32(n)
}

func (d *decoder) count(of string, limit uint32) int {
	n := d.number()
	if n > limit {
		d.fail(fault.New(fault.TooLarge, "the WASM module has %d %s; the limit is %d", n, of, limit))
		return 0
	}
	return int(n)
}

// each reads a vector. It allocates nothing on the word of the count.
func (d *decoder) each(of string, limit uint32, element func()) {
	for n := d.count(of, limit); n > 0 && d.err == nil; n-- {
		element()
	}
}

func (d *decoder) name() string {
	text := make([]byte, d.count("bytes in one name", maxNameBytes))
	if d.advance(int64(len(text))) {
		_, err := io.ReadFull(d.source, text)
		d.check(err)
	}
	if !utf8.Valid(text) {
		d.malformed("a name is not UTF-8")
	}
	return string(text)
}

func (d *decoder) skipSection() {
	if rest := d.end - d.offset; d.advance(rest) {
		_, err := d.source.Discard(int(rest))
		d.check(err)
	}
}
