package wasmfile

import (
	"bufio"
	"errors"
	"io"
	"math"
	"strings"

	"github.com/capbroker/capbroker/fault"
)

const (
	customSection   = 0
	typeSection     = 1
	importSection   = 2
	functionSection = 3
	exportSection   = 7
	startSection    = 8

	// sectionOrder lists the ids of sections as they must appear.
	sectionOrder = "\x01\x02\x03\x04\x05\x0d\x06\x07\x08\x09\x0c\x0a\x0b"
)

// Read reads a module's interface, and checks that its other sections are
// whole and in order. It does not validate code.
func Read(r io.Reader) (*Module, error) { return read(r, len(sectionOrder)) }

type parser struct {
	decoder
	module    Module
	types     []Signature
	functions []uint32 // the type of each, imported ones first
}

// read stops at the first section that is not among the first few of sectionOrder.
func read(r io.Reader, sections int) (*Module, error) {
	p := parser{decoder: decoder{source: bufio.NewReader(r)}}
	p.header()
	for previous := -1; p.err == nil; {
		if _, err := p.source.Peek(1); errors.Is(err, io.EOF) {
			break
		}
		p.end = math.MaxInt64
		id, size := p.byte(), p.number()
		p.end = p.offset + int64(size)
		if id != customSection {
			place := strings.IndexByte(sectionOrder, id)
			if place <= previous {
				p.malformed("a section is unknown, repeated or out of order")
			}
			if previous = place; place >= sections {
				break
			}
		}
		p.section(id)
	}
	if p.err != nil {
		return nil, p.err
	}
	return &p.module, nil
}

func (p *parser) header() {
	const size = 8
	peeked, err := p.source.Peek(size)
	switch header := string(peeked); {
	case header == "\x00asm\x01\x00\x00\x00":
		p.end = size
		p.skipSection()
	case err != nil && !errors.Is(err, io.EOF):
		p.fail(err)
	case strings.HasPrefix(header, "\x00asm") && strings.HasSuffix(header, "\x01\x00"):
		p.fail(fault.New(fault.Unsupported, "this is a WASM component (preview 2), and only core wasip1 modules run").
			WithHint("build it for wasm32-wasip1"))
	case strings.HasPrefix(header, "(") || strings.HasPrefix(header, ";;"):
		p.fail(fault.New(fault.Unsupported, "this is WebAssembly text, not a binary module").
			WithHint("assemble it first, as with wat2wasm"))
	default:
		p.fail(fault.New(fault.Integrity, "this is not a WASM module: it starts with %q", header).
			WithHint("name the .wasm file itself, not a page or an archive that holds it"))
	}
}

func (p *parser) section(id byte) {
	switch id {
	case typeSection:
		p.each("types", maxEntries, p.signature)
	case importSection:
		p.each("imports", maxEntries, p.imported)
	case functionSection:
		p.each("functions", maxEntries, p.function)
	case exportSection:
		p.each("exports", maxEntries, p.exported)
	case startSection:
		p.module.StartsItself = true
		p.skipSection()
	default:
		p.skipSection()
	}
	if p.offset != p.end {
		p.malformed("a section is longer than its content")
	}
}

func (p *parser) signature() {
	const functionType = 0x60
	if p.byte() != functionType {
		p.unsupported("garbage-collected types")
	}
	var s Signature
	p.each("parameters in one function", maxArity, func() { s.Params = append(s.Params, p.valueType()) })
	p.each("results in one function", maxArity, func() { s.Results = append(s.Results, p.valueType()) })
	p.types = append(p.types, s)
}

func (p *parser) valueType() ValueType {
	t := p.byte()
	if TypeName(t) == "" {
		p.unsupported("a type from after WebAssembly 2.0")
	}
	return t
}

func (p *parser) function() {
	index := p.number()
	if int64(index) >= int64(len(p.types)) {
		p.malformed("a function has no type")
	}
	p.functions = append(p.functions, index)
}

func (p *parser) imported() {
	entry := Import{Module: p.name(), Name: p.name()}
	switch p.byte() {
	case 0:
		entry.Kind = "function"
		p.function()
	case 1:
		entry.Kind = "table"
		p.valueType()
		p.limits()
	case 2:
		entry.Kind = "memory"
		p.limits()
	case 3:
		entry.Kind = "global"
		p.valueType()
		p.byte()
	case 4:
		entry.Kind = "tag"
		p.byte()
		p.number()
	default:
		p.malformed("an import is of no known kind")
	}
	p.module.Imports = append(p.module.Imports, entry)
}

func (p *parser) limits() {
	const hasMaximum = 1
	flags := p.byte()
	p.number()
	if flags&hasMaximum != 0 {
		p.number()
	}
}

func (p *parser) exported() {
	name, kind, index := p.name(), p.byte(), p.number()
	switch {
	case kind != 0 || p.err != nil:
	case int64(index) >= int64(len(p.functions)):
		p.malformed("an export names no function")
	default:
		p.module.Exports = append(p.module.Exports, Export{name, p.types[p.functions[index]]})
	}
}
