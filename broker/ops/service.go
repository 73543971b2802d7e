package ops

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
)

// MostRequestBytes bounds a request. A transport should read little more than this.
const MostRequestBytes = 16 << 20

// Config is the operator's terms. Its zero value works.
type Config struct {
	// Running is how many calls may work at once: by default 4 for each CPU.
	// Waiting is how many more may wait: by default 256.
	Running, Waiting int
	// Most is the ceiling on the limits that a request may ask for. The default is
	// 10 minutes, 4 GiB, 1,024 processes, this machine's CPUs and 64 MiB of output.
	Most authority.Limits
	// Offline and Locked hold for every call, whatever it asks.
	Offline, Locked bool
	// Runtime is for the calls that name none.
	Runtime string
}

// Service serves the table. It is safe for concurrent use, and every transport of
// a process should share one, as it holds the queue.
type Service struct {
	broker *broker.Broker
	parts  broker.Parts
	config Config
	queue  queue
}

// New serves a broker, which stays the caller's to close.
func New(b *broker.Broker, config Config) *Service {
	running := cmp.Or(config.Running, 4*runtime.NumCPU())
	config.Most = withDefaultCeilings(config.Most)
	return &Service{
		broker: b, parts: b.Parts(), config: config,
		queue: queue{turns: make(chan struct{}, running), places: running + cmp.Or(config.Waiting, 256)},
	}
}

// session is a service as one caller uses it.
type session struct {
	*Service
	Caller
}

// Work is a request that has been admitted. It holds a place in the queue until it
// is called, which must happen exactly once.
//
// If the operation Runs, there is a response even with an error, which is then the
// response's own. Otherwise there is one or the other. An error is a *fault.Error.
type Work func(ctx context.Context) (response any, err error)

// Admit checks the caller, decodes the JSON request and takes a place in the queue.
// It does not wait. If it fails, nothing was done.
func (s *Service) Admit(caller Caller, operation string, request []byte) (Work, error) {
	op, err := Lookup(operation)
	if err = cmp.Or(err, s.CheckActor(caller.Actor)); err != nil {
		return nil, err
	}
	if !slices.Contains(op.Roles, caller.Role) {
		return nil, fault.New(Forbidden, "the role %q may not use %s", caller.Role, op.Name).WithHint("it is for %v", op.Roles)
	}
	if op.Runs {
		s.parts.Registry.Expect()
	}
	do, err := op.prepare(request)
	if err != nil {
		return nil, err
	}
	size := len(request)
	if op.queued {
		if err := s.queue.join(size); err != nil {
			return nil, err
		}
	}
	return func(ctx context.Context) (response any, err error) {
		defer func() {
			// One call must not end the others.
			if cause := recover(); cause != nil {
				response, err = op.failed(fmt.Errorf("%s failed: %v", op.Name, cause))
			}
		}()
		if op.queued {
			defer s.queue.leave(size)
			if err := s.queue.await(ctx, caller); err != nil {
				return op.failed(err)
			}
			defer s.queue.endTurn()
		}
		return do(ctx, session{s, caller})
	}, nil
}

// Do admits a request and does its Work.
func (s *Service) Do(ctx context.Context, caller Caller, operation string, request []byte) (response any, err error) {
	work, err := s.Admit(caller, operation, request)
	if err != nil {
		return nil, err
	}
	return work(ctx)
}
