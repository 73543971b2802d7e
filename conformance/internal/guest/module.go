package guest

import (
	"encoding/binary"
	"strconv"
	"strings"
)

// Export is the function of a WASI guest that a Call reaches. It takes the guest's
// steps, and then adds its two arguments.
const Export = "add"

// Module is a WASI guest that takes the steps. It is assembled here, as a user's
// machine has no compiler. It finds a path's first folder among its grants, which
// are /in and /out or else /out alone, and tries any other path on every descriptor.
func Module(steps []string) []byte { return assemble(steps, "", 0) }

// Importer is a Module that also imports a function, which takes so many i32s and gives one.
func Importer(steps []string, module, function string, parameters int) []byte {
	return assemble(steps, sized(module)+sized(function), parameters)
}

// Empty is a module with nothing to start.
func Empty() []byte { return []byte(magic) }

const magic = "\x00asm\x01\x00\x00\x00"

// The functions that a guest imports, in the order of wasiImports.
const (
	fdWrite = iota
	fdRead
	fdStat
	pathOpen
	argsSizes
	argsGet
	environSizes
	environGet
	poll
	exit
)

// wasiImports gives each function's name and the types of its parameters.
func wasiImports() [][2]string {
	const two, four = i32 + i32, i32 + i32 + i32 + i32
	return [][2]string{
		{"fd_write", four}, {"fd_read", four}, {"fd_fdstat_get", two}, {"path_open", four + i32 + i64 + i64 + two},
		{"args_sizes_get", two}, {"args_get", two}, {"environ_sizes_get", two}, {"environ_get", two},
		{"poll_oneoff", four}, {"proc_exit", i32},
	}
}

// Addresses in a guest's memory.
const (
	vectorAt  = 0 // an iovec
	countAt   = 8
	fileAt    = 12
	scratchAt = 64
	listAt    = 1024 // the pointers of argv or the environment
	dataAt    = 8192
	errnoAt   = 1 << 16 // an answer: its header, and then its text
	sizeAt    = errnoAt + 4
	textAt    = errnoAt + headerBytes
	pages     = 40
)

// program is the code and the data of a guest.
type program struct{ code, data string }

// text pushes the address and the length of a constant.
func (p *program) text(s string) string {
	p.data += s
	return constant(dataAt+len(p.data)-len(s)) + constant(len(s))
}

// transfer reads or writes once. It leaves the error number, with the count at countAt.
func transfer(function int, fd, address, size string) string {
	return store(vectorAt, address) + store(vectorAt+4, size) + store(countAt, constant(0)) +
		fd + constant(vectorAt) + constant(1) + constant(countAt) + call(function)
}

func (p *program) write(fd, text string) string {
	p.data += text
	return transfer(fdWrite, fd, constant(dataAt+len(p.data)-len(text)), constant(len(text)))
}

// readAll appends what a descriptor gives to the answer.
func readAll(fd string) string {
	return repeatWhile(store(errnoAt, transfer(fdRead, fd, constant(textAt)+load(sizeAt)+add, constant(1<<16))) +
		store(sizeAt, load(sizeAt)+load(countAt)+add) + load(countAt))
}

// open tries a path on the descriptors that may be its folder, and then goes on if one took it.
func (p *program) open(path string, writing bool, then string) string {
	const followLinks, createAndTruncate, mayRead, mayWrite = 1, 1 | 8, 2, 64
	folders, name := []int{3, 4, 5}, path[1:]
	if below, ok := strings.CutPrefix(path, "/in/"); ok {
		folders, name = []int{3}, below
	} else if below, ok := strings.CutPrefix(path, "/out/"); ok {
		folders, name = []int{4, 3}, below
	}
	flags, rights := 0, mayRead
	if writing {
		flags, rights = createAndTruncate, mayWrite
	}
	code := store(errnoAt, constant(1))
	for _, folder := range folders {
		code += when(load(errnoAt), store(errnoAt, constant(folder)+constant(followLinks)+p.text(name)+constant(flags)+
			constant64(rights)+constant64(0)+constant(0)+constant(fileAt)+call(pathOpen)))
	}
	return code + when(load(errnoAt)+isZero, then)
}

func (p *program) step(step string) string {
	verb, argument := split(step)
	n, _ := strconv.Atoi(argument)
	list := func(sizes, get int) string {
		return constant(countAt) + constant(sizeAt) + call(sizes) + drop + store(errnoAt, constant(listAt)+constant(textAt)+call(get))
	}
	say := func(text string) string {
		return constant(textAt) + load(sizeAt) + add + p.text(text) + copyMemory + store(sizeAt, load(sizeAt)+constant(len(text))+add)
	}
	switch verb {
	case Say:
		return say(argument)
	case Warn:
		return store(errnoAt, p.write(constant(2), argument))
	case Arguments:
		return list(argsSizes, argsGet)
	case Variables:
		return list(environSizes, environGet)
	case Stdin:
		return readAll(constant(0))
	case Descriptors:
		var code string
		for fd := 3; fd < 32; fd++ {
			code += when(constant(fd)+constant(scratchAt)+call(fdStat)+isZero, say(strconv.Itoa(fd)+" "))
		}
		return code
	case Read:
		return p.open(argument, false, readAll(load(fileAt)))
	case Write:
		return p.open(argument, true, store(errnoAt, p.write(load(fileAt), Written)))
	case Hog:
		return store(errnoAt, constant(n>>16)+growMemory+constant(1)+add+isZero)
	case Sleep:
		const timeoutAt, eventAt = scratchAt + 24, scratchAt + 64
		return constant(scratchAt) + constant(0) + constant(64) + fillMemory + constant(timeoutAt) + constant64(n*1e6) + store64 +
			store(errnoAt, constant(scratchAt)+constant(eventAt)+constant(1)+constant(countAt)+call(poll))
	case Flood:
		return repeatWhile(transfer(fdWrite, constant(1), constant(textAt+1<<16), constant(1<<16))+isZero) + constant(1) + call(exit)
	case Exit:
		return constant(n) + call(exit)
	case Crash:
		return unreachable
	}
	return store(errnoAt, constant(1))
}

func assemble(steps []string, extraImport string, parameters int) []byte {
	var p program
	for _, step := range steps {
		p.code += store(errnoAt, constant(0)) + store(sizeAt, constant(0)) + p.step(step) +
			transfer(fdWrite, constant(1), constant(errnoAt), load(sizeAt)+constant(headerBytes)+add) + drop
	}
	var types, imports []string
	for i, function := range wasiImports() {
		results := i32
		if i == exit {
			results = ""
		}
		imports = append(imports, sized("wasi_snapshot_preview1")+sized(function[0])+"\x00"+number(i))
		types = append(types, "\x60"+sized(function[1])+sized(results))
	}
	if extraImport != "" {
		imports = append(imports, extraImport+"\x00"+number(len(types)))
		types = append(types, "\x60"+sized(strings.Repeat(i32, parameters))+sized(i32))
	}
	start, firstType := len(imports), len(types)
	types = append(types, "\x60"+sized("")+sized(""), "\x60"+sized(i32+i32)+sized(i32))
	return []byte(magic + section(1, types...) + section(2, imports...) + section(3, number(firstType), number(firstType+1)) +
		section(5, "\x00"+number(pages)) +
		section(7, sized("memory")+"\x02\x00", sized("_start")+"\x00"+number(start), sized(Export)+"\x00"+number(start+1)) +
		section(10, sized("\x00"+p.code+end), sized("\x00"+call(start)+"\x20\x00\x20\x01"+add+end)) +
		section(11, "\x00"+constant(dataAt)+end+sized(p.data)))
}

// The binary format's types and instructions.
const (
	i32, i64    = "\x7f", "\x7e"
	unreachable = "\x00"
	end         = "\x0b"
	drop        = "\x1a"
	store64     = "\x37\x03\x00"
	growMemory  = "\x40\x00"
	isZero      = "\x45"
	add         = "\x6a"
	copyMemory  = "\xfc\x0a\x00\x00"
	fillMemory  = "\xfc\x0b\x00"
)

func constant(n int) string   { return "\x41" + signed(n) }
func constant64(n int) string { return "\x42" + signed(n) }
func call(index int) string   { return "\x10" + number(index) }
func load(at int) string      { return constant(at) + "\x28\x02\x00" }

func store(at int, value string) string  { return constant(at) + value + "\x36\x02\x00" }
func when(condition, code string) string { return condition + "\x04\x40" + code + end }
func repeatWhile(code string) string     { return "\x03\x40" + code + "\x0d\x00" + end }

func number(n int) string { return string(binary.AppendUvarint(nil, uint64(n))) }

// signed encodes a number that is not negative.
func signed(n int) string {
	if n < 0x40 {
		return string([]byte{byte(n)})
	}
	return string([]byte{byte(n) | 0x80}) + signed(n>>7)
}

func sized(content string) string { return number(len(content)) + content }

func section(id byte, entries ...string) string {
	return string([]byte{id}) + sized(number(len(entries))+strings.Join(entries, ""))
}
