package registry

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"time"

	"github.com/capbroker/capbroker/workload"
)

// stdinPatience is how long a stream may stay silent before it is taken to be
// empty. Callers often leave a pipe open that they never write to.
const stdinPatience = 100 * time.Millisecond

var errLateStdin = errors.New("it came too late to be part of the call; pass it with --input -")

// sealStdin makes a command's stdin part of its input, for an approval or a key
// that is tied to exact bytes. No byte that is not then in the input can follow.
func (p *Plan) sealStdin() error {
	_, sealed := p.call.Stdin.(lateStdin)
	if sealed || p.call.Stdin == nil || p.input != nil || p.Binding.Workload.Convention != workload.Command {
		return nil
	}
	stdin := bufio.NewReader(p.call.Stdin)
	var firstErr error
	spoke := make(chan struct{})
	go func() {
		defer close(spoke)
		_, firstErr = stdin.Peek(1)
	}()
	select {
	case <-spoke:
	case <-time.After(stdinPatience):
		p.call.Stdin = lateStdin{spoke, &firstErr}
		return nil
	}
	input, err := io.ReadAll(io.LimitReader(stdin, MostHeldBytes+1))
	if len(input) > MostHeldBytes {
		return inputTooLarge()
	}
	p.input = input
	p.recordInput(p.receipt)
	return err
}

// lateStdin passes on a stream's end, and fails at anything else.
type lateStdin struct {
	spoke    <-chan struct{}
	firstErr *error
}

func (l lateStdin) Read([]byte) (int, error) {
	<-l.spoke
	return 0, cmp.Or(*l.firstErr, errLateStdin)
}
