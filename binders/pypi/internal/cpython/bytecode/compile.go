package bytecode

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/binary"
	"errors"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	"golang.org/x/sync/errgroup"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/internal/capture"
	"github.com/capbroker/capbroker/workload"
)

// Script is the compiler's source. A layer is right for as long as it is.
//
//go:embed compile.py
var Script string

const (
	// batchSize is about the most source that one sandbox compiles. Batches do not
	// depend on the number of cores: a process's history can show in its output.
	batchSize = 6 << 20
	// maxSource keeps the compiler within a helper's memory.
	maxSource = 8 << 20
)

// Source is a module at an absolute guest path.
type Source struct {
	Path string
	Size int64
	// Read is nil for a file of the interpreter's own image.
	Read func() ([]byte, error)
}

// Compiler compiles for one interpreter, with at most one sandbox for each core
// however many calls are in progress.
type Compiler struct {
	helper   workload.Workload
	cacheTag string
	cores    chan struct{}
}

// NewCompiler takes an image, and the path and cache tag of its interpreter.
func NewCompiler(image workload.Workload, executable, cacheTag string) *Compiler {
	image.Entrypoint = []string{executable, "-I", "-S", "-B", "-X", "utf8", "-W", "ignore", "-c", Script}
	// Or glibc hands memory back to the kernel after each file, and faults it in for the next.
	image.Env = append(slices.Clone(image.Env), "MALLOC_TOP_PAD_=16777216")
	return &Compiler{helper: image, cacheTag: cacheTag, cores: make(chan struct{}, runtime.GOMAXPROCS(0))}
}

// Layer stores the bytecode of those sources that compile, as a tar layer.
func (c *Compiler) Layer(ctx context.Context, host binder.Host, sources []Source) (digest.Digest, error) {
	batches := batch(sources)
	compiled := make([][][]byte, len(batches))
	group, ctx := errgroup.WithContext(ctx)
	for i := range batches {
		group.Go(func() (err error) {
			compiled[i], err = c.compile(ctx, host, batches[i])
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return "", err
	}
	files := capture.Files{}
	for i := range batches {
		for j, source := range batches[i] {
			if code := compiled[i][j]; len(code) > 0 {
				folder, name := path.Split(strings.TrimSuffix(source.Path, ".py"))
				files[folder+"__pycache__/"+name+"."+c.cacheTag+".pyc"] = capture.File{Data: code}
			}
		}
	}
	layer, err := capture.StoreLayer(host, files)
	return layer.Digest, err
}

// batch splits the sources evenly, and into an even number of parts if they are
// many, so that cores finish together.
func batch(sources []Source) [][]Source {
	sources = slices.DeleteFunc(slices.Clone(sources), func(source Source) bool {
		// A file's name must leave room for the cache tag.
		return source.Size == 0 || source.Size > maxSource || len(path.Base(source.Path)) > 200
	})
	slices.SortFunc(sources, func(a, b Source) int { return strings.Compare(a.Path, b.Path) })
	var total, done int64
	for _, source := range sources {
		total += source.Size
	}
	count := int64(1)
	if total > batchSize/6 {
		count = 2 * (1 + total/(2*batchSize))
	}
	batches := make([][]Source, count)
	for _, source := range sources {
		i := done * count / total
		batches[i], done = append(batches[i], source), done+source.Size
	}
	return slices.DeleteFunc(batches, func(sources []Source) bool { return len(sources) == 0 })
}

func (c *Compiler) compile(ctx context.Context, host binder.Host, sources []Source) ([][]byte, error) {
	select {
	case c.cores <- struct{}{}:
		defer func() { <-c.cores }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	var sent, all int64
	for _, source := range sources {
		sent, all = sent+8+int64(len(source.Path)), all+source.Size
		if source.Read != nil {
			sent += source.Size
		}
	}
	requests := make([]byte, 0, sent)
	for _, source := range sources {
		var text []byte
		if source.Read != nil {
			var err error
			if text, err = source.Read(); err != nil {
				return nil, err
			}
		}
		requests = appendFrame(appendFrame(requests, []byte(source.Path)), text)
	}
	answers := bytes.NewBuffer(make([]byte, 0, 2*all)) // bytecode is seldom twice its source
	if err := host.RunHelper(ctx, c.helper, bytes.NewReader(requests), answers); err != nil {
		return nil, err
	}
	return splitFrames(answers.Bytes(), len(sources))
}

func appendFrame(stream, frame []byte) []byte {
	return append(binary.BigEndian.AppendUint32(stream, uint32(len(frame))), frame...)
}

func splitFrames(stream []byte, count int) ([][]byte, error) {
	var frames [][]byte
	for len(stream) >= 4 {
		end := 4 + int64(binary.BigEndian.Uint32(stream))
		if end > int64(len(stream)) {
			break
		}
		frames, stream = append(frames, stream[4:end]), stream[end:]
	}
	if len(stream) > 0 || len(frames) != count {
		return nil, errors.New("the runtime's compiler gave a malformed answer")
	}
	return frames, nil
}
