package conformance

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/external"
	"github.com/capbroker/capbroker/internal/binderwire"
)

// Program is a binder in another process, as `cap binders add` takes it: a command,
// and all that it is granted.
type Program = external.Spec

// RunProgram tests a binder in another process, confined as a registered one is. It
// runs the checks of RunProtocol, and then those of RunBinder.
func RunProgram(ctx context.Context, program Program, options BinderOptions) *Report {
	s := newBinderSuite(ctx, options)
	defer s.homes.close()
	p := start(ctx, s.homes, program)
	registration, err := p.described()
	name := strings.Join(program.Command, " ")
	if s.absent, s.launched = err, true; err == nil {
		name = registration.ID
		s.subject = external.New(registration, external.Options{Launcher: eavesdropper{p.launcher, &s.leaks}})
	} else {
		s.absent = errors.New("it did not describe itself")
	}
	return runTable("binder", name, options.Only, append([][]rule{p.rules()}, s.stages()...)...)
}

// overheard is what a program said in one request. The broker refuses a bad binding
// whole, and the suite needs it to say which rule was broken.
type overheard struct {
	result    json.RawMessage
	malformed error
	silent    bool
}

type overheardKey struct{}

// listening gives a context under which a launch is overheard. The function gives
// what was heard, or nothing if no launch has ended.
func listening(ctx context.Context) (context.Context, func() overheard) {
	reports := make(chan overheard, 1)
	return context.WithValue(ctx, overheardKey{}, reports), func() (heard overheard) {
		select {
		case heard = <-reports:
		default:
		}
		return heard
	}
}

func (o overheard) binding() (b *binder.Binding) {
	if json.Unmarshal(o.result, &b) != nil {
		return nil
	}
	return b
}

// eavesdropper reads a program's stdout beside the broker.
type eavesdropper struct {
	binder.Launcher
	leaks *leaks
}

func (e eavesdropper) Launch(ctx context.Context, process binder.Process, stdin io.Reader, stdout io.Writer) (binder.Exit, error) {
	copied, copier := io.Pipe()
	var answer binderwire.Message
	var heard overheard
	var reading sync.WaitGroup
	reading.Go(func() {
		defer copied.Close()
		conn := binderwire.New(copied, nil)
		var err error
		for answer.Method = "?"; err == nil && answer.Method != ""; {
			answer, err = conn.Receive()
		}
		if heard.result, heard.silent = answer.Result, err != nil; errors.Is(err, binderwire.ErrMalformed) {
			heard.malformed, heard.silent = err, false
		}
	})
	exit, err := e.Launcher.Launch(ctx, process, stdin, beside{stdout, copier})
	_ = copier.Close()
	reading.Wait()
	if err != nil {
		return exit, err
	}
	if len(process.Grants.Secrets) > 0 {
		e.leaks.mu.Lock()
		e.leaks.redact = exit.Redact
		e.leaks.mu.Unlock()
	}
	e.leaks.look("an answer", answer)
	if reports, ok := ctx.Value(overheardKey{}).(chan overheard); ok {
		select {
		case reports <- heard:
		default:
		}
	}
	return exit, nil
}
