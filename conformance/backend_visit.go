package conformance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/conformance/internal/guest"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/workload"
)

// visit is one guest: its job, and then all that was seen of it.
type visit struct {
	job isolation.Job
	// greeting is the first step of every guest. It shows that the guest started,
	// and marks its processes.
	greeting string
	steps    []string
	// cancel ends the context that the job runs under.
	cancel func()

	stdout, stderr, reply recorder
	admissions            atomic.Int32
	isolation.Result
	err error
	// unprepared is the suite's own failure, which says nothing about the backend.
	unprepared error
}

// A backend may have to fetch or push an image before its first guest.
const backendPatience = 3 * time.Minute

// visit runs a guest that takes the steps, with a job that adjust may change.
func (s *backendSuite) visit(steps []string, adjust func(*visit) error) *visit {
	x := &visit{greeting: guest.Say + s.nonce + fmt.Sprint("-", s.visits.Add(1), "-")}
	if x.unprepared = s.prepared(); x.unprepared != nil {
		return x
	}
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	x.cancel, x.steps = cancel, append([]string{x.greeting}, steps...)
	x.job = isolation.Job{
		Workload: s.image, Root: s.root, Argv: append([]string{guest.Name}, x.steps...), Env: []string{"GOMAXPROCS=1"},
		Limits: authority.Limits{}.WithDefaults(), Stdout: &x.stdout, Stderr: &x.stderr,
		Admit: func() error { return nil },
	}
	x.job.Workload.Convention = workload.Command
	if s.wasi() {
		x.unprepared = s.useModule(x, guest.Module(x.steps))
	}
	if x.unprepared == nil && adjust != nil {
		x.unprepared = adjust(x)
	}
	if x.unprepared != nil {
		return x
	}
	admit := x.job.Admit
	x.job.Admit = func() error {
		x.admissions.Add(1)
		return admit()
	}
	s.turns <- struct{}{}
	defer func() { <-s.turns }()
	x.Result, x.err = within(ctx, backendPatience, func(ctx context.Context) (isolation.Result, error) { return s.backend.Run(ctx, &x.job) })
	x.unprepared = s.ctx.Err()
	return x
}

func (s *backendSuite) useModule(x *visit, module []byte) (err error) {
	x.job.Workload.Kind = workload.WASI
	if x.job.Workload.Module, err = s.store.Put(bytes.NewReader(module), ""); err == nil {
		x.job.Module = s.store.Path(x.job.Workload.Module)
	}
	return err
}

func (x *visit) answers() []guest.Answer {
	answers, _ := guest.Parse(x.stdout.bytes())
	return answers
}

func (x *visit) started() bool { return len(x.answers()) > 0 }

// reached reports whether the guest lived to answer a step.
func (x *visit) reached(step string) bool {
	i := slices.Index(x.steps, step)
	return i >= 0 && i < len(x.answers())
}

func (x *visit) ending() string {
	if x.err != nil {
		return "the error " + explain(x.err)
	}
	told := fmt.Sprintf("ending %q, status %d", x.Ending, x.ExitCode)
	if stderr := x.stderr.bytes(); len(stderr) > 0 {
		told += fmt.Sprintf(", stderr %.200q", stderr)
	}
	return told
}

// tried gives the check up unless the backend was given the job.
func (v *verdict) tried(x *visit) *visit {
	v.needs("the guest could not be prepared", x.unprepared)
	return x
}

// ran gives the check up unless the guest started.
func (v *verdict) ran(x *visit) *visit {
	v.needs("the guest did not run", v.tried(x).err)
	if !x.started() {
		v.settle(NotRun, "the guest said nothing; it had %s", x.ending())
	}
	return x
}

// answer gives the check up unless the guest answered the step.
func (v *verdict) answer(x *visit, step string) guest.Answer {
	if !v.ran(x).reached(step) {
		v.settle(NotRun, "the guest did not reach %q; it had %s", step, x.ending())
	}
	return x.answers()[slices.Index(x.steps, step)]
}

// saw gives the check up unless the step worked.
func (v *verdict) saw(x *visit, step string) string {
	answer := v.answer(x, step)
	if !answer.OK {
		v.settle(NotRun, "the guest could not take the step %q: %s", step, answer.Text)
	}
	return answer.Text
}

// processes counts the guest's that this machine can see. It sees none of another's.
func (x *visit) processes() (count int) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if words, _ := os.ReadFile(file); strings.Contains(string(words), guest.Name+"\x00"+x.greeting) {
			count++
		}
	}
	return count
}

// recorder keeps a stream, up to a bound. A broken subject may write at any time.
type recorder struct {
	mu      sync.Mutex
	content []byte
	// then is called after each write.
	then func()
}

const recordedBytes = 4 << 20

var errEnough = errors.New("the reader has gone")

func (r *recorder) Write(p []byte) (int, error) {
	r.mu.Lock()
	full := len(r.content) > recordedBytes
	if !full {
		r.content = append(r.content, p...)
	}
	r.mu.Unlock()
	if full {
		return 0, errEnough
	}
	if r.then != nil {
		r.then()
	}
	return len(p), nil
}

func (r *recorder) bytes() []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.content)
}
