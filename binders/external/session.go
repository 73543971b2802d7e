package external

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/binderwire"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/workload"
)

// The limits of one request. docs/limits.md states them.
const (
	mostCalls     = 100_000
	mostBytes     = 4 << 30
	mostMaterials = 10_000
	mostLayers    = 2000
	mostEffects   = 1000
	// mostRecordedBytes bounds the parts of a binding that each of its receipts repeats.
	mostRecordedBytes = 4 << 20
)

// session is one start of the program.
type session struct {
	*Binder
	// host is nil while the binder describes itself.
	host binder.Host
	req  binder.Request

	// image and runtime are what the broker's bind gave, in the roles that they must have.
	image   digest.Digest
	runtime []workload.Material
	// refusals are the errors that the broker gave, which the binder may pass on.
	refusals map[fault.Code]bool
}

// ask sends one request, serves the binder's calls, and gives its result to decode.
func (s *session) ask(ctx context.Context, program Program, method string, params any, decode func(json.RawMessage) error) (binder.Exit, error) {
	if err := s.restoreProgram(); err != nil {
		return binder.Exit{}, err
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	stdin, toBinder := io.Pipe()
	fromBinder, stdout := io.Pipe()
	var exit binder.Exit
	gone := make(chan error, 1)
	go func() {
		var err error
		exit, err = program.Run(running, s.options.Launcher, stdin, stdout)
		// That also ends whatever the broker is doing for it.
		stop()
		_, _ = stdin.Close(), stdout.Close()
		gone <- err
	}()
	answer, err := s.converse(running, binderwire.New(fromBinder, toBinder), method, params)
	endedFirst := running.Err() != nil
	stop()
	_, _ = toBinder.Close(), fromBinder.Close()
	launchErr := <-gone

	name := cmp.Or(s.registration.ID, program.Workload.Entrypoint[len(program.Workload.Entrypoint)-1])
	switch {
	case ctx.Err() != nil:
		return exit, ctx.Err()
	case launchErr != nil && (endedFirst || !errors.Is(launchErr, context.Canceled)):
		return exit, fmt.Errorf("cannot start the binder %s: %w", name, launchErr)
	case errors.Is(err, binderwire.ErrMalformed):
		return exit, brokenBy(name, errors.New(exit.Redact(err.Error()))).WithHint("a binder's stdout carries only the protocol; it can print to stderr")
	case fault.Is(err, fault.TooLarge):
		return exit, fault.New(fault.TooLarge, "the binder %s %w", name, err).WithHint("docs/limits.md lists the limits")
	case err != nil:
		return exit, silence(name, program, exit)
	case answer.Error != nil:
		return exit, s.relay(answer.Error, exit)
	case exit.Redact(string(answer.Result)) != string(answer.Result):
		return exit, brokenBy(name, errors.New("its answer holds the value of a secret"))
	}
	if err := decode(answer.Result); err != nil {
		return exit, brokenBy(name, fmt.Errorf("its answer to %s: %w", method, err))
	}
	return exit, nil
}

// converse reads on after a failed write, since the binder may have answered and gone.
func (s *session) converse(ctx context.Context, conn *binderwire.Conn, method string, params any) (binderwire.Message, error) {
	_ = conn.Ask(method, params, binderwire.Bytes{})
	s.refusals = map[fault.Code]bool{}
	left := int64(mostBytes)
	for range mostCalls + 1 {
		m, err := conn.Receive()
		if err != nil || m.Method == "" {
			return m, err
		}
		if left -= int64(len(m.Params)) + min(m.Size, mostBytes+1); left < 0 {
			return m, fault.New(fault.TooLarge, "sent over %d GiB", mostBytes>>30)
		}
		reply, err := s.serve(ctx, m, conn.Body())
		if err != nil {
			s.refusals[fault.From(err).Code] = true
		}
		// A binder that is still writing would never read the reply.
		if _, err := io.Copy(io.Discard, conn.Body()); err != nil {
			return m, err
		}
		_ = conn.Answer(reply.result, reply.bytes, err)
		if file, ok := reply.bytes.From.(io.Closer); ok {
			_ = file.Close()
		}
	}
	return binderwire.Message{}, fault.New(fault.TooLarge, "made over %d calls", mostCalls)
}

func brokenBy(name string, cause error) *fault.Error {
	return fault.New(fault.InvalidBinding, "the binder %s broke the protocol: %.2000s", name, cause).
		WithHint("report this to its author; `cap conformance binder` checks a binder")
}

// silence explains a program that ended with no answer.
func silence(name string, program Program, exit binder.Exit) error {
	said := ""
	if exit.Stderr != "" {
		said = ": " + exit.Stderr
	}
	switch isolation.Ending(exit.Ending) {
	case isolation.TimedOut:
		return fault.New(fault.Unavailable, "the binder %s did not answer within %s%s", name, program.limits().Timeout(), said).
			WithHint("it must flush its stdout after each message; if it is only slow, add it again with a longer --timeout")
	case isolation.OutOfMemory:
		return fault.New(fault.TooLarge, "the binder %s ran out of memory", name).WithHint("docs/limits.md lists the limits")
	}
	return fault.New(fault.InvalidBinding, "the binder %s ended with status %d and no answer%s", name, exit.Status, said).
		WithHint("%s", cmp.Or(networkHint(exit), "it sees only the files that were captured; `cap binders add --include` captures more"))
}

// relay lets a binder give no code that would speak for policy, an approver or the sandbox.
func (s *session) relay(failure *fault.Error, exit binder.Exit) error {
	code := failure.Code
	if !s.refusals[code] && !slices.Contains([]fault.Code{
		fault.Usage, fault.UnknownLocator, fault.NotFound, fault.NoSuchSymbol, fault.Unsupported, fault.Unavailable,
		fault.Unauthorized, fault.Offline, fault.Integrity, fault.TooLarge, fault.NotLocked,
	}, code) {
		code = fault.Internal
	}
	return fault.New(code, "%.2000s", exit.Redact(cmp.Or(failure.Message, "the binder failed, and gave no reason"))).
		WithHint("%.2000s", exit.Redact(cmp.Or(networkHint(exit), s.groundedHint(code), failure.Hint)))
}

func networkHint(exit binder.Exit) string {
	for _, contact := range exit.Hosts {
		if contact.Outcome == "refused" {
			return fmt.Sprintf("the binder was refused %s (%s); `cap binders add --net HOST` grants a host", contact.Destination, contact.Reason)
		}
	}
	return ""
}

func (s *session) groundedHint(code fault.Code) string {
	if code == fault.Unavailable && len(s.registration.Grants.Net) == 0 {
		return "the binder has no network; add it again with --net HOST"
	}
	return ""
}

func reached(exit binder.Exit) string {
	var hosts []string
	for _, contact := range exit.Hosts {
		if contact.Outcome == "reached" {
			hosts = append(hosts, contact.Destination)
		}
	}
	return cmp.Or(strings.Join(hosts, ", "), "no host")
}
