package registry

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
	"github.com/capbroker/capbroker/workload"
)

const (
	// standbyLifetime is how long a standby waits for its call.
	standbyLifetime = 5 * time.Minute
	// recheckEvery is how soon it notices a revocation or a new policy. A call that
	// comes sooner is judged afresh, as every call is.
	recheckEvery = time.Second
)

// standby is a backend's Run, held at Admit until a call comes. It has no grant,
// no secret and nothing of any call, and takes one.
type standby struct {
	key      standbyKey
	binding  digest.Digest
	memory   int64
	preloads bool
	// policy and approval are what allowed the call that it is modelled on.
	policy   digest.Digest
	approval *receipts.Approval

	// content is nil until its root or module is open.
	content atomic.Pointer[storedCopy]

	// hurry starts its preparation, if that has been put off.
	hurry func()
	stop  context.CancelFunc
	call  chan *isolation.Job
	// ready is closed once it waits, and done when its Run has returned.
	ready, done chan struct{}
	result      isolation.Result
	err         error
}

// standbyKey covers the actor, the binding and the limits.
type standbyKey struct {
	scope     digest.Digest
	isolation string
	// chosen tells a limit that must be enforced from a default.
	chosen authority.Limits
}

func (p *Plan) standbyKey() standbyKey {
	chosen := p.call.Limits
	chosen.TimeoutMillis, chosen.ScratchBytes, chosen.OutputBytes = 0, 0, 0
	return standbyKey{p.receipt.ScopeDigest, p.Isolation, chosen}
}

func newStandby(model *Plan) *standby {
	approval, w := model.receipt.Approval, model.Binding.Workload
	return &standby{
		key: model.standbyKey(), binding: model.BindingDigest, memory: model.Limits.MemoryBytes, policy: model.receipt.Policy.Digest, approval: approval,
		// Code may start early only if any call of it would be allowed.
		preloads: w.Kind == workload.Linux && w.Convention == workload.Call && (approval == nil || approval.Method == receipts.ByStanding),
		call:     make(chan *isolation.Job, 1), ready: make(chan struct{}), done: make(chan struct{}),
	}
}

func (s *standby) kind() string {
	if s.preloads {
		return "preloaded"
	}
	return "prepared"
}

// live prepares the sandbox, and returns when it has been used or stopped.
func (s *standby) live(ctx context.Context, r *Registry, backend Backend, w workload.Workload, chosen authority.Limits) {
	defer close(s.done)
	content, err := r.open(ctx, w)
	if err != nil {
		return
	}
	defer content.close()
	s.content.Store(content.storedCopy())
	job := newJob(w, content, nil, authority.Grants{}, chosen.WithDefaults())
	job.Required, job.Standby, job.Lost = required(chosen), true, func() { r.standbys.dismiss(s) }
	if s.preloads {
		job.Preload = 2 * standbyLifetime
	}
	var call *isolation.Job
	job.Admit = func() error {
		if err := job.Called(); err != nil {
			return err
		}
		return call.Admit()
	}
	job.Called = sync.OnceValue(func() error {
		close(s.ready)
		for began, checks := time.Now(), time.Tick(recheckEvery); ; {
			select {
			case call = <-s.call:
				job.Argv, job.Input, job.Reply = call.Argv, call.Input, call.Reply
				job.Stdin, job.Stdout, job.Stderr = call.Stdin, call.Stdout, call.Stderr
				return nil
			case <-ctx.Done():
				return ctx.Err()
			case <-checks:
				if time.Since(began) > standbyLifetime || !s.stillAllowed(r) {
					r.standbys.dismiss(s)
				}
			}
		}
	})
	s.result, s.err = backend.Run(ctx, job)
}

func (s *standby) stillAllowed(r *Registry) bool {
	if rules, err := r.Policy(); err != nil || rules.Digest != s.policy {
		return false
	}
	if s.approval == nil || s.approval.Method != receipts.ByStanding {
		return true
	}
	log, err := r.OpenLedger()
	if err != nil {
		return false
	}
	approval, err := log.FindApproval(s.approval.ID)
	return err == nil && approval.State == ledger.Active
}

// run is the backend's Run, for a job like the one that was prepared.
func (s *standby) run(ctx context.Context, job *isolation.Job) (isolation.Result, error) {
	defer context.AfterFunc(ctx, s.stop)()
	s.call <- job
	<-s.done
	return s.result, s.err
}
