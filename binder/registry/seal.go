package registry

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/workload"
)

// stdinPatience is how long a stream may stay silent before it is taken to be
// empty. Callers often leave a pipe open that they never write to.
const stdinPatience = 100 * time.Millisecond

// streamsStdin is false for a command whose Input stands for its stdin.
func (p *Plan) streamsStdin() bool {
	return p.call.Stdin != nil && (p.input == nil || p.Binding.Workload.Convention != workload.Command)
}

// sealStdin reads all of stdin, for an approval that is tied to exact bytes. No
// byte that is not then part of the call can follow.
func (p *Plan) sealStdin() error {
	if !p.streamsStdin() || p.sealed {
		return nil
	}
	p.sealed = true
	stdin, silent := listen(p.call.Stdin)
	if silent != nil {
		p.call.Stdin = silent
		return nil
	}
	content, err := io.ReadAll(io.LimitReader(stdin, MostHeldBytes+1))
	if len(content) > MostHeldBytes {
		return inputTooLarge()
	}
	p.call.Stdin, p.stdin = bytes.NewReader(content), content
	p.recordInput(p.receipt)
	return err
}

// checkSilentStdin refuses a run that would do harm if it took a slow stdin for an empty one.
func (p *Plan) checkSilentStdin() error {
	if silent, ok := p.call.Stdin.(*silentStdin); ok && !silent.terminal && p.Grants.ChangesWorld() {
		return fault.New(fault.Usage, "stdin is open but has sent nothing, and a single-use approval covers exact input").
			WithHint("add --input - to wait for it, or </dev/null if there is none")
	}
	return nil
}

// listen returns the stream once it has data or ends, or else a stand-in for it.
func listen(stream io.Reader) (io.Reader, *silentStdin) {
	buffered, silent := bufio.NewReader(stream), &silentStdin{spoke: make(chan struct{})}
	if file, ok := stream.(*os.File); ok {
		info, err := file.Stat()
		silent.terminal = err == nil && info.Mode()&fs.ModeCharDevice != 0
	}
	go func() {
		defer close(silent.spoke)
		_, silent.err = buffered.Peek(1)
	}()
	select {
	case <-silent.spoke:
		return buffered, nil
	case <-time.After(stdinPatience):
		return nil, silent
	}
}

// silentStdin passes on a stream's end, and fails at anything else.
type silentStdin struct {
	terminal bool
	spoke    chan struct{}
	err      error
}

func (s *silentStdin) Read([]byte) (int, error) {
	<-s.spoke
	return 0, cmp.Or(s.err, errors.New("it came too late to be part of the approved call; pass it with --input -"))
}

// sameStdin reports whether stdin holds what an earlier run took from its own.
func (p *Plan) sameStdin(first *receipts.Receipt) bool {
	took, recorded := first.Streams["stdin"]
	if !recorded || !p.streamsStdin() {
		return took.Size == 0 || p.input != nil
	}
	stdin := p.call.Stdin
	if took.Size == 0 {
		if stdin, _ = listen(stdin); stdin == nil {
			return true
		}
	}
	most := took.Size
	if first.Idempotency.StdinEnded {
		most++
	}
	sum, err := digest.FromReader(io.LimitReader(stdin, most))
	return err == nil && sum == took.Digest
}
