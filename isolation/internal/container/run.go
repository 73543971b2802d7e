package container

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/internal/guest"
	"github.com/capbroker/capbroker/isolation/internal/wire"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/workload"
)

// InitThreads is how much of a container's process limit the init takes.
const InitThreads = wire.Threads

// answerWithin is generous, since the init shares the guest's CPU limit.
const answerWithin = 30 * time.Second

// ErrLost is in the chain of an error from Run if the init stopped answering. The
// backend may know why, such as that the kernel killed it for the guest's memory.
// The Result then has its Controls, if the guest was started.
var ErrLost = errors.New("lost the container")

// Options is what only the backend knows.
type Options struct {
	// Logged says that the runtime keeps the container's stdout, which is then encrypted.
	Logged bool
	// OwnUser says that no other process of the machine has the container's uid, so
	// that RLIMIT_NPROC can limit processes where no cgroup does.
	OwnUser bool
	// Vouched are the memory, pids and cpu controls of a runtime that hides its
	// cgroups, such as gVisor. Each is used only if the init sees no such limit.
	Vouched observe.Controls
	// CheckGrant must refuse a grant that the engine did not mount faithfully.
	// Without it, a job with mounts is refused.
	CheckGrant func(granted guest.Grant, inside wire.Status, guestUID int) error
	// LocalGrants says that no virtual machine lies between the guest and its grants,
	// so that their pipes and sockets lead to the host.
	LocalGrants bool
}

// Scratch lists where the container needs a tmpfs of Limits.ScratchBytes that its
// user can write to and execute from.
func Scratch(layout *guest.Layout) []string {
	return append([]string{"/tmp", "/dev/shm"}, layout.Volumes...)
}

// Probe runs a job with no root through a backend's Run, up to executing a command.
func Probe(ctx context.Context, backend isolation.Backend) (observe.Controls, error) {
	result, err := backend.Run(ctx, &isolation.Job{
		Argv: []string{"/absent"}, Limits: authority.Limits{}.WithDefaults(), Admit: func() error { return nil },
	})
	if fault.Is(err, fault.NoSuchSymbol) {
		return result.Controls, nil
	}
	if err = cmp.Or(err, ctx.Err()); err == nil {
		err = fault.New(fault.Backend, "the trial container ended early (%s)", result.Ending).WithHint("see the log of its engine or node")
	}
	return nil, err
}

// Run keeps Backend.Run's contract, over the stdin and stdout of a started
// container. It closes conn, on which the init exits. That must be safe to do
// twice, and must interrupt a Read or Write.
func Run(ctx context.Context, conn io.ReadWriteCloser, job *isolation.Job, options Options) (isolation.Result, error) {
	defer conn.Close()
	abandon := context.AfterFunc(ctx, func() { _ = conn.Close() })
	s, err := open(conn, options.Logged)
	var controls observe.Controls
	if err == nil {
		controls, err = s.prepare(job, options)
	}
	if !abandon() {
		return Cancelled(job)
	}
	if err != nil {
		return isolation.Result{}, err
	}
	result, err := s.supervise(ctx, job)
	if err == nil || fault.Is(err, fault.NoSuchSymbol) || errors.Is(err, ErrLost) {
		result.Controls = controls
	}
	return result, err
}

// Cancelled is what Backend.Run returns if its context ends before there is a sandbox.
func Cancelled(job *isolation.Job) (isolation.Result, error) {
	if err := job.Admit(); err != nil {
		return isolation.Result{}, err
	}
	return isolation.Result{Ending: isolation.Stopped, ExitCode: Killed}, nil
}

// admit starts the guest: before its admission if it may preload, and otherwise after.
func (s *session) admit(ctx context.Context, job *isolation.Job) (started bool, err error) {
	if started = job.Preload > 0 && job.Workload.Convention == workload.Call; started {
		s.tell(wire.Request{Deadline: job.Preload})
		s.tell(wire.Request{Start: command(job)})
	}
	admitted := make(chan struct{})
	go func() {
		select {
		case <-admitted:
		case <-s.ended:
			if job.Lost != nil {
				job.Lost()
			}
		}
	}()
	err = job.Admit()
	close(admitted)
	if err != nil || ctx.Err() != nil {
		return started, err
	}
	select {
	case <-s.lost:
		if !started {
			return false, isolation.NotStarted(s.err)
		}
	default:
	}
	if s.tell(wire.Request{Deadline: job.Limits.Timeout()}); !started {
		s.tell(wire.Request{Start: command(job)})
	}
	return true, nil
}

func command(job *isolation.Job) *wire.Command {
	c := guest.CommandOf(job)
	return &wire.Command{Paths: words(c.Paths), Argv: words(c.Argv), Env: words(c.Env)}
}

func words(texts []string) (all [][]byte) {
	for _, text := range texts {
		all = append(all, []byte(text))
	}
	return all
}

// supervise sees the guest through, and accounts for its end.
func (s *session) supervise(ctx context.Context, job *isolation.Job) (isolation.Result, error) {
	defer context.AfterFunc(ctx, func() { s.hangUpAfter(answerWithin) })()
	started, err := s.admit(ctx, job)
	if err != nil {
		if started {
			s.stop()
		}
		return isolation.Result{}, err
	}
	if !started {
		return isolation.Result{Ending: isolation.Stopped, ExitCode: Killed}, nil
	}
	delivered := s.copyStreams(job)
	defer s.serveProxy(job)()
	overdue := time.NewTimer(job.Limits.Timeout() + answerWithin)
	defer overdue.Stop()
	select {
	case <-s.ended:
	case <-ctx.Done():
		s.stop()
	case <-overdue.C:
		s.stop()
	}
	cancelled := ctx.Err() != nil
	var after *wire.Sight
	if s.ending != nil {
		after, err = s.look(wire.Look{Read: counterFiles()})
	}
	if whole := delivered(); !whole && !cancelled || err != nil || s.ending == nil {
		_ = s.conn.Close()
		<-s.lost
		return isolation.Result{}, s.err
	}
	return conclude(job, s.ending, after, cancelled)
}

// stop returns when the guest is gone, or the init is.
func (s *session) stop() {
	defer s.hangUpAfter(answerWithin)()
	s.tell(wire.Request{Stop: true})
	<-s.ended
}
