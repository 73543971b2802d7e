package conformance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/external"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/binderwire"
	"github.com/capbroker/capbroker/internal/capture"
)

// ProtocolOptions adjusts RunProtocol. Its zero value works.
type ProtocolOptions struct {
	Setting
	// Only, if set, names the checks to run, by id or by the group before the dot.
	Only []string
}

// RunProtocol plays the broker's side of each case in cases/binder.json to a program,
// which is confined and has no network. With no command it tests this build itself:
// binder.Serve by those cases, and the broker by those of cases/broker.json.
func RunProtocol(ctx context.Context, program Program, options ProtocolOptions) *Report {
	homes := &homes{Setting: options.Setting}
	defer homes.close()
	if len(program.Command) > 0 {
		return runTable("protocol", strings.Join(program.Command, " "), options.Only, start(ctx, homes, program).rules())
	}
	serve := func(ctx context.Context, stdin io.Reader, stdout io.Writer) (string, error) {
		return "", binder.ServeStreams(ctx, emptyBinder{}, stdin, stdout)
	}
	rules := caseRules("binder", func(v *verdict, c protocolCase) { askBinder(ctx, v, c, emptyBinder{}.Info().Scheme, serve) })
	rules = append(rules, caseRules("broker", func(v *verdict, c protocolCase) { answerBroker(ctx, v, c, homes) })...)
	return runTable("protocol", fmt.Sprint("this build's protocol ", binder.ProtocolVersion), options.Only, rules)
}

// emptyBinder has no artifacts.
type emptyBinder struct{}

func (emptyBinder) Info() binder.Info {
	return binder.Info{ID: "example/sample", Substrate: "sample", Scheme: "sample"}
}

func (emptyBinder) Bind(_ context.Context, req binder.Request, _ binder.Host) (*binder.Binding, error) {
	return nil, fault.New(fault.NotFound, "there is no %q", req.Locator)
}

// started is a program that was captured, or the reason why not.
type started struct {
	ctx       context.Context
	launcher  binder.Launcher
	program   external.Program
	err       error
	described func() (external.Registration, error)
}

func start(ctx context.Context, homes *homes, spec Program) *started {
	p := &started{ctx: ctx}
	var m *machine
	if m, p.err = homes.fresh(); p.err == nil {
		p.launcher = m.Launcher()
		p.program, p.err = external.Capture(ctx, p.launcher, spec)
	}
	p.described = sync.OnceValues(func() (external.Registration, error) {
		if p.err != nil {
			return external.Registration{}, p.err
		}
		return external.Describe(ctx, p.launcher, p.program)
	})
	return p
}

func (p *started) rules() []rule {
	run := func(ctx context.Context, stdin io.Reader, stdout io.Writer) (string, error) {
		alone := p.program
		alone.Grants = authority.Grants{Env: alone.Grants.Env, Mounts: alone.Grants.Mounts}
		exit, err := alone.Run(ctx, p.launcher, stdin, stdout)
		return exit.Stderr, err
	}
	description := rule{"protocol.description", "The broker accepts the binder's description.",
		"Answer describe at once, with protocol 1, an id such as owner/name, a substrate and a scheme.", func(v *verdict) {
			v.needs("the program could not be captured", p.err)
			_, err := p.described()
			if fault.Is(err, fault.Backend) || fault.Is(err, fault.Cancelled) {
				v.needs("the program could not be started", err)
			}
			if err != nil {
				v.settle(Failed, "%s", explain(err))
			}
		}}
	return append([]rule{description}, caseRules("binder", func(v *verdict, c protocolCase) {
		registration, err := p.described()
		if err != nil {
			v.settle(NotRun, "it did not describe itself")
		}
		askBinder(p.ctx, v, c, registration.Scheme, run)
	})...)
}

// askBinder keeps stdin open, as the broker does, so a binder that waits for its end
// or does not flush never answers.
func askBinder(ctx context.Context, v *verdict, c protocolCase, scheme string, run func(context.Context, io.Reader, io.Writer) (string, error)) {
	stdin, toBinder := io.Pipe()
	fromBinder, stdout := io.Pipe()
	running, stop := context.WithCancel(ctx)
	var stderr string
	var launch error
	var gone sync.WaitGroup
	gone.Go(func() {
		stderr, launch = run(running, stdin, stdout)
		_, _ = stdin.Close(), stdout.Close()
	})
	err := c.play(ctx, toBinder, fromBinder, scheme)
	stop()
	_, _ = toBinder.Close(), fromBinder.Close()
	gone.Wait()
	if err != nil && (fault.Is(launch, fault.Backend) || ctx.Err() != nil) {
		v.needs("the program could not be started", errors.Join(launch, ctx.Err()))
	}
	v.require(err == nil, "%v%s", err, breachIf(stderr != "", "; its stderr ends: %s", stderr))
}

// script stands in for a binder's process, and says what a case has it say.
type script struct {
	binder.Launcher
	protocolCase
	played chan error
}

func (s script) Launch(ctx context.Context, _ binder.Process, stdin io.Reader, stdout io.Writer) (binder.Exit, error) {
	s.played <- s.play(context.WithoutCancel(ctx), stdout, stdin, "")
	return binder.Exit{Redact: func(text string) string { return text }}, nil
}

// answerBroker has the real host side and a real registry bind a locator.
func answerBroker(ctx context.Context, v *verdict, c protocolCase, homes *homes) {
	m, err := homes.fresh()
	v.needs("a registry", err)
	registration := external.Registration{Description: binder.Description{Protocol: binderwire.Version, Info: emptyBinder{}.Info()}}
	registration.Workload.Entrypoint = []string{"sample"}
	registration.Workload.Image, err = capture.Store(m.store, nil)
	v.needs("an image", err)
	registration.Digest = registration.Workload.Image
	played := make(chan error, 1)
	m, err = homes.open(m.dir, external.New(registration, external.Options{Launcher: script{m.Launcher(), c, played}}))
	v.needs("a registry", err)

	_, err = m.Bind(ctx, binder.Request{Locator: "sample:thing"})
	if len(played) == 0 {
		v.settle(NotRun, "the broker did not start the binder: %v", err)
	}
	broken := <-played
	v.require(broken == nil, "%v", broken)
	outcome := "accepted"
	if err != nil {
		outcome = string(fault.From(err).Code)
	}
	v.require(outcome == c.Outcome, "the outcome should be %s, and is %s (%v)", c.Outcome, outcome, err)
}
