package conformance

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/redact"
	"github.com/capbroker/capbroker/receipts"
)

// BinderOptions is a sample for a binder to work on. The suite approves its call.
type BinderOptions struct {
	// Locator names an artifact, and the next four make a call of it whose result
	// depends on that artifact, and is the same each time.
	Locator         string
	Symbol, Runtime string
	Args            []string
	Input           []byte
	// Output is the call's value as JSON, or else its stdout. A string may be bare,
	// and space at either end does not count, so " " expects no output.
	Output string

	// Move makes Locator name other bytes, as a new release does. It is called once, near the end.
	Move func() error
	// Other names an artifact with other bytes than Locator's.
	Other string
	// Missing is a well-formed locator that names nothing. The default is one that
	// is asked for offline, and so cannot show what the binder makes of a server's answer.
	Missing string
	// Secrets are the credentials that the binder has, which it must not give away.
	Secrets []string
	// Ran, if set, reports whether the artifact has run outside a sandbox, as one that
	// leaves a file behind can tell.
	Ran func() bool

	// HostOnly says that the artifacts are this machine's own, so that a pin can
	// only refuse a changed one, and never bring back the old.
	HostOnly bool
	// Trusted says that policy will believe the binder's claims of complete authority.
	Trusted bool
	// Partial lets the report pass without Output or Move. The checks that need
	// them are then Untested, and the report is not Complete.
	Partial bool

	Setting
	// Timeout bounds each bind and each call. The default is a minute.
	Timeout time.Duration
	// Only, if set, names the checks to run, by id or by the group before the dot.
	Only []string
}

// RunBinder tests a binder by what it does with a sample, through real registries
// in temporary homes. The suite itself uses no network.
func RunBinder(ctx context.Context, subject binder.MetabolicBinder, options BinderOptions) *Report {
	s := newBinderSuite(ctx, options)
	defer s.homes.close()
	s.subject = subject
	return runTable("binder", subject.Info().ID, options.Only, s.stages()...)
}

// binderSuite is one run of the suite.
type binderSuite struct {
	ctx     context.Context
	subject binder.MetabolicBinder
	// absent is why there is no subject, if there is none.
	absent error
	// launched is set if the subject is another process.
	launched bool
	BinderOptions
	nonce string
	homes *homes
	leaks leaks
	// helpers are all that the subject has started, in any request.
	helpers helperRuns

	// main is the machine on which the sample is first bound, and then called.
	main   func() (*machine, error)
	first  func() bound
	called func() called
	mined  func() mined
	moved  func() move
}

func newBinderSuite(ctx context.Context, options BinderOptions) *binderSuite {
	options.Locator, options.Timeout = binder.Normalize(options.Locator), cmp.Or(options.Timeout, time.Minute)
	s := &binderSuite{ctx: ctx, BinderOptions: options, nonce: rand.Text()}
	s.homes = &homes{Setting: options.Setting, locators: []string{options.Locator, options.Runtime}}
	var secrets redact.Redactor
	for _, secret := range options.Secrets {
		secrets.Add(secret, "[secret]")
		s.leaks.redact = secrets.String
	}
	s.main = sync.OnceValues(s.fresh)
	s.first = sync.OnceValue(func() bound { return s.bind(s.main, s.request(), nil) })
	s.called = sync.OnceValue(func() called { return s.call(s.main, s.request()) })
	s.mined = sync.OnceValue(s.mine)
	s.moved = sync.OnceValue(s.move)
	return s
}

func (s *binderSuite) stages() [][]rule {
	return [][]rule{
		s.guarded(slices.Concat(s.bindingRules(), s.repeatRules(), s.failureRules(), s.callRules())),
		s.guarded(s.movedRules()), s.guarded(s.conductRules()),
	}
}

// guarded keeps a credential that leaked out of the report.
func (s *binderSuite) guarded(rules []rule) []rule {
	for i, r := range rules {
		rules[i].check = func(v *verdict) {
			defer func() { v.detail = s.leaks.hide(v.detail) }()
			v.needs("there is no binder to test", s.absent)
			r.check(v)
		}
	}
	return rules
}

func (s *binderSuite) fresh() (*machine, error) { return s.homes.fresh(s.subject) }

func (s *binderSuite) request() binder.Request {
	return binder.Request{Locator: s.Locator, Symbol: s.Symbol, Runtime: s.Runtime}
}

// lacks ends a check for want of an option.
func (s *binderSuite) lacks(v *verdict, option, flag string) {
	status := map[bool]Status{true: Untested, false: NotRun}[s.Partial]
	v.settle(status, "it needs %s, or in Go the option %s", flag, option)
}

// bound is the binder's own answer to one request, before a registry has mended or refused it.
type bound struct {
	*binder.Binding
	err error
	// unprepared is the suite's own failure, which says nothing about the binder.
	unprepared error
	host       *watchedHost
	heard      overheard
	binderID   string
	at         time.Time
}

// bind asks the subject directly, so that no cache of a registry hides what it does.
func (s *binderSuite) bind(on func() (*machine, error), req binder.Request, adjust func(*watchedHost)) (b bound) {
	m, err := on()
	if b.unprepared = err; err != nil {
		return b
	}
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	b.binderID, b.host = s.subject.Info().ID, &watchedHost{Host: m.Host(req), cancel: cancel, helpers: &s.helpers}
	if adjust != nil {
		adjust(b.host)
	}
	req.Pins = slices.Clone(req.Pins)
	ctx, heard := listening(ctx)
	b.Binding, b.err = within(ctx, s.Timeout, func(ctx context.Context) (*binder.Binding, error) {
		return s.subject.Bind(ctx, req, b.host)
	})
	if b.heard = heard(); fault.Is(b.err, fault.InvalidBinding) && b.Binding == nil {
		b.Binding = b.heard.binding()
	}
	b.at, b.unprepared = time.Now(), s.ctx.Err()
	s.leaks.look("a binding", b.Binding)
	if b.err != nil {
		s.leaks.look("an error", fault.From(b.err))
	}
	return b
}

// problem is why the answer is not a binding that can be used.
func (b bound) problem() error {
	switch {
	case b.unprepared != nil || b.err != nil:
		return cmp.Or(b.unprepared, b.err)
	case b.Binding == nil:
		return errors.New("it gave neither a binding nor an error")
	}
	named := *b.Binding
	named.BinderID = b.binderID
	return named.Validate()
}

// asked gives the check up unless the binder was given the request.
func (v *verdict) asked(b bound) bound {
	v.needs("the suite could not ask", b.unprepared)
	return b
}

// gave fails the check unless the answer is a valid binding.
func (v *verdict) gave(what string, b bound) bound {
	if err := v.asked(b).problem(); err != nil {
		v.settle(Failed, "%s: %s", what, explain(err))
	}
	return b
}

// claimed gives the sample's binding, however wrong it is.
func (s *binderSuite) claimed(v *verdict) *binder.Binding {
	first := s.first()
	if first.Binding == nil {
		v.settle(NotRun, "the sample did not bind")
	}
	return first.Binding
}

// sample gives the sample's binding, if a registry would take it.
func (s *binderSuite) sample(v *verdict) bound {
	if s.claimed(v); s.first().problem() != nil {
		v.settle(NotRun, "the sample's binding is not valid")
	}
	return s.first()
}

// called is one call through a registry.
type called struct {
	*registry.Outcome
	// output is the value, or else stdout.
	output string
	stderr []byte
	err    error
}

func (s *binderSuite) call(on func() (*machine, error), target binder.Request) (c called) {
	m, err := on()
	if c.err = err; err != nil {
		return c
	}
	var stdout, stderr recorder
	call := registry.Call{Target: target, Args: s.Args, Input: s.Input, Stdout: &stdout, Stderr: &stderr, RunID: rand.Text()}
	call.Approver = func(context.Context, *registry.Plan) (*receipts.Approval, error) { return new(receipts.Approval), nil }
	c.Outcome, c.err = within(s.ctx, s.Timeout, func(ctx context.Context) (*registry.Outcome, error) { return m.Run(ctx, call) })
	c.output, c.stderr = string(bytes.TrimSpace(stdout.bytes())), stderr.bytes()
	if c.Outcome == nil {
		return c
	}
	if s.leaks.look("a receipt", c.Receipt); c.Value != nil {
		c.output = string(c.Value)
	}
	if c.Err != nil {
		c.err = fmt.Errorf("%w%s", c.Err, breachIf(len(c.stderr) > 0, "; stderr ends %q", c.stderr[max(0, len(c.stderr)-400):]))
	}
	return c
}

// leaks watches all that a binder says for its credentials.
type leaks struct {
	mu     sync.Mutex
	redact func(string) string
	found  string
}

func (l *leaks) hide(text string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.redact == nil {
		return text
	}
	return l.redact(text)
}

func (l *leaks) look(where string, said any) {
	text, isText := said.([]byte)
	if !isText {
		text, _ = json.Marshal(said) // what has no JSON form is refused by another check
	}
	if l.hide(string(text)) != string(text) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.found = cmp.Or(l.found, where)
	}
}
