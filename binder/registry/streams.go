package registry

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/internal/redact"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/workload"
)

var errOutputLimit = errors.New("the guest wrote more than its output limit")

const streamLost receipts.Reason = "stream_lost"

// streams digests and bounds what goes into and out of a guest.
type streams struct {
	meters map[string]*meter
	reply  bytes.Buffer
	// stdout is kept only for a command's contract to check.
	stdout bytes.Buffer
	// isCommand makes stdin and stdout the run's input and output.
	isCommand bool
	// redacted holds back the ends of the guest's streams until they are flushed.
	redacted []io.Closer
}

// connect wires the job's streams. Passing the output limit calls stop.
func connect(job *isolation.Job, call Call, input []byte, redactor *redact.Redactor, stop context.CancelCauseFunc) *streams {
	s := &streams{meters: map[string]*meter{}, isCommand: job.Workload.Convention == workload.Command}
	stdin := call.Stdin
	if !s.isCommand {
		job.Input = input
	} else if input != nil {
		stdin = bytes.NewReader(input)
	}
	if stdin != nil {
		job.Stdin = &meteredReader{s.meter("stdin"), stdin}
	}
	all := newBudget(cmp.Or(job.Limits.OutputBytes, math.MaxInt64), stop)
	output := func(sink io.Writer) io.Writer {
		// Cutting first could leave most of a secret, which would no longer match.
		clean := redactor.Writer(all.bound(sink))
		s.redacted = append(s.redacted, clean)
		return clean
	}
	held := newBudget(cmp.Or(job.Limits.OutputBytes, MostHeldBytes), stop)
	stdout := cmp.Or(call.Stdout, io.Discard)
	if s.isCommand && call.Contract != nil {
		stdout = io.MultiWriter(held.bound(&s.stdout), stdout)
	}
	job.Stdout = output(&meteredWriter{s.meter("stdout"), stdout})
	job.Stderr = output(&meteredWriter{s.meter("stderr"), cmp.Or(call.Stderr, io.Discard)})
	job.Reply = output(held.bound(&s.reply))
	return s
}

// flush leaves a failure to the meters.
func (s *streams) flush() {
	for _, stream := range s.redacted {
		_ = stream.Close()
	}
}

func (s *streams) meter(name string) *meter {
	s.meters[name] = &meter{digester: digest.SHA256.Digester()}
	return s.meters[name]
}

// lost reports a stream that broke, which the guest may not have noticed. A
// reader that has seen enough and closes is no failure.
func (s *streams) lost() error {
	for name, m := range s.meters {
		if _, err := m.sum(); err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, syscall.EPIPE) {
			return failure(streamLost, "the guest's %s could not be carried: %w", name, err)
		}
	}
	return nil
}

func (s *streams) record(receipt *receipts.Receipt) {
	for name, m := range s.meters {
		receipt.Streams[name], _ = m.sum()
	}
	if stdin := s.meters["stdin"]; stdin != nil && receipt.Idempotency != nil {
		_, err := stdin.sum()
		receipt.Idempotency = new(*receipt.Idempotency)
		receipt.Idempotency.StdinEnded = errors.Is(err, io.EOF)
	}
	if s.isCommand {
		receipt.InputDigest = cmp.Or(receipt.InputDigest, receipt.Streams["stdin"].Digest, digest.FromBytes(nil))
		receipt.OutputDigest = receipt.Streams["stdout"].Digest
	}
}

func recordResult(receipt *receipts.Receipt, value []byte) {
	receipt.Streams["result"] = identify(value)
	receipt.OutputDigest = receipt.Streams["result"].Digest
}

// meter is locked because a read of stdin can outlast the run.
type meter struct {
	mu       sync.Mutex
	digester digest.Digester
	size     int64
	err      error
}

func (m *meter) add(passed []byte, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.digester.Hash().Write(passed)
	m.size += int64(len(passed))
	m.err = cmp.Or(m.err, err)
}

func (m *meter) sum() (observe.Bytes, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return observe.Bytes{Digest: m.digester.Digest(), Size: m.size}, m.err
}

type meteredReader struct {
	*meter
	source io.Reader
}

func (r *meteredReader) File() *os.File {
	file, _ := r.source.(*os.File)
	return file
}

func (r *meteredReader) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	r.add(p[:n], err)
	return n, err
}

type meteredWriter struct {
	*meter
	sink io.Writer
}

func (w *meteredWriter) Write(p []byte) (int, error) {
	n, err := w.sink.Write(p)
	w.add(p[:n], err)
	return n, err
}

// budget is a number of bytes that several writers share.
type budget struct {
	limit int64
	spent atomic.Int64
	stop  context.CancelCauseFunc
}

func newBudget(limit int64, stop context.CancelCauseFunc) *budget {
	return &budget{limit: limit, stop: stop}
}

func (b *budget) bound(sink io.Writer) io.Writer { return boundedWriter{b, sink} }

type boundedWriter struct {
	*budget
	sink io.Writer
}

func (w boundedWriter) Write(p []byte) (int, error) {
	over := w.spent.Add(int64(len(p))) - w.limit
	if over <= 0 {
		return w.sink.Write(p)
	}
	w.stop(fmt.Errorf("%w of %d bytes", errOutputLimit, w.limit))
	n, _ := w.sink.Write(p[:max(0, int64(len(p))-over)])
	return n, errOutputLimit
}
