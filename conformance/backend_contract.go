package conformance

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/conformance/internal/guest"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation"
)

func (s *backendSuite) contractRules() []rule {
	return []rule{
		{"run.streams", "Stdin, stdout and stderr pass byte for byte, and apart.",
			"Use no terminal and no log driver, close stdin at its end, and deliver all output before Run returns.", s.checkStreams},
		{"run.words", "Arguments and variables arrive as they were given.",
			"Pass them through no shell, and escape what the engine would expand.", s.checkWords},
		{"run.folders", "A guest starts in its working folder, and can write to /tmp and its volumes.",
			"Apply Workload.WorkDir, and mount scratch space at /tmp, /dev/shm and each of Workload.Volumes.", s.checkFolders},
		{"run.call", "A Call's input and reply travel apart from the standard streams.",
			"Give a Linux guest Job.Input on descriptor 3, and copy descriptor 4 to Job.Reply.", s.checkCall},
		{"run.fresh", "No state passes from one call to the next.",
			"Make a new sandbox, with new scratch space, for each job.", s.checkFresh},
		{"run.closed-reader", "When the reader of stdout goes, the guest's writes fail.",
			"Close the guest's end of a stream when a write to the job's fails.", s.checkClosedReader},
		{"run.no-such-command", "A command that does not exist is a typed error.",
			"Return a fault.NoSuchSymbol.", s.checkMissingCommand},
		{"admit.late", "A job's arguments and streams are read only after Admit, which is called once.",
			"Call Admit once, and read Argv, Input and the streams afterwards.", s.checkLate},
		{"admit.refused", "No code of the guest runs unless Admit returns nil.",
			"Hold the guest until Admit returns, and return its error.", s.checkUnadmitted},
		{"ending.exit", "A guest's own exit status is reported as an exit.",
			"Report isolation.Exited, even for a status above 128.", s.checkExit},
		{"ending.crash", "A guest that crashes has 128 plus its signal as its status.",
			"Report isolation.Signalled, with 128 plus the signal.", s.checkCrash},
		{"ending.out-of-memory", "A guest that is killed for its memory is reported so.",
			"Ask the cgroup or the engine whether it killed the guest, and report isolation.OutOfMemory.", s.checkOutOfMemory},
		{"ending.cancelled", "Cancellation ends a guest that ignores signals, as a result.",
			"When the context ends, kill the whole sandbox, and return isolation.Stopped with its controls and no error.", s.checkCancellation},
		{"ending.descendants", "No process outlives its guest.",
			"End the whole sandbox when its first process ends, before Run returns.", s.checkDescendants},
	}
}

func (s *backendSuite) linuxOnly(v *verdict, what string) {
	if s.wasi() {
		v.settle(NotApplicable, "a WASI guest has no %s", what)
	}
}

func (s *backendSuite) checkStreams(v *verdict) {
	x := v.ran(s.survey())
	v.require(x.reached(guest.Stdin), "stdout stops short, or is garbled: the guest had %s", x.ending())
	got, want := v.saw(x, guest.Stdin), string(noise())
	v.require(got == want, "%d bytes went in, and %d other bytes came out", len(want), len(got))
	v.require(string(x.stderr.bytes()) == awkward, "the guest wrote %q to stderr, and %.200q arrived", awkward, x.stderr.bytes())
}

func (s *backendSuite) checkWords(v *verdict) {
	x := s.survey()
	got := nulEnded(v.saw(x, guest.Arguments))
	v.require(len(got) == len(x.steps)+1, "%d arguments were given, and %d arrived", len(x.steps), len(got)-1)
	for i, want := range x.steps {
		v.require(got[i+1] == want, "the argument %q arrived as %q", want, got[i+1])
	}
	for _, pair := range x.job.Env {
		v.require(slices.Contains(nulEnded(v.saw(x, guest.Variables)), pair), "the variable %q did not arrive so", pair)
	}
}

func (s *backendSuite) checkFolders(v *verdict) {
	s.linuxOnly(v, "folders but its grants")
	x := s.survey()
	folder := v.saw(x, guest.Folder)
	v.require(folder == x.job.Workload.WorkDir, "the guest started in %s, and not %s", folder, x.job.Workload.WorkDir)
	for _, folder := range scratchFolders() {
		answer := v.answer(x, guest.Write+s.in(folder))
		v.require(answer.OK, "the guest cannot write to %s: %s", folder, answer.Text)
	}
	if !v.answer(x, guest.Read+volumeSeed).OK {
		v.notef("a volume starts empty, without what the image has there")
	}
}

func (s *backendSuite) checkCall(v *verdict) {
	x, want := s.runCall()
	v.require(v.tried(x).err == nil && x.Ending == isolation.Exited && x.ExitCode == 0, "the call had %s", x.ending())
	got := strings.TrimSpace(string(x.reply.bytes()))
	v.require(got == want, "the reply is %d bytes, %.60q, and should be %d, %.60q", len(got), got, len(want), want)
	answers, rest := guest.Parse(x.stdout.bytes())
	v.require(len(answers) == len(x.steps) && len(rest) == 0, "stdout is not what the guest wrote there")
}

func (s *backendSuite) checkFresh(v *verdict) {
	s.linuxOnly(v, "place to leave state but its grants")
	v.saw(s.survey(), guest.Write+s.in("/tmp"))
	for _, folder := range scratchFolders() {
		v.require(!v.answer(s.sequel(), guest.Read+s.in(folder)).OK, "a guest read what the one before it left in %s", folder)
	}
}

func (s *backendSuite) checkClosedReader(v *verdict) {
	x := v.ran(s.visit([]string{guest.Flood}, func(x *visit) error {
		x.job.Limits.TimeoutMillis = 30_000
		return nil
	}))
	v.require((x.Ending == isolation.Exited || x.Ending == isolation.Signalled) && x.ExitCode != 0, "the guest wrote on with no reader, and had %s", x.ending())
}

func (s *backendSuite) checkMissingCommand(v *verdict) {
	x := v.tried(s.visit(nil, func(x *visit) error {
		if x.job.Argv = []string{"absent"}; s.wasi() {
			return s.useModule(x, guest.Empty())
		}
		return nil
	}))
	v.ran(s.survey())
	v.require(fault.Is(x.err, fault.NoSuchSymbol), "it had %s", x.ending())
}

func (s *backendSuite) checkLate(v *verdict) {
	x := v.ran(s.sequel())
	v.require(x.admissions.Load() == 1, "Admit was called %d times", x.admissions.Load())
	v.require(x.reached(guest.Arguments) && len(nulEnded(v.saw(x, guest.Arguments))) == len(x.steps)+1, "the guest ran with the arguments that the job had before Admit")
	v.require(v.saw(x, guest.Stdin) == s.nonce, "the guest did not get the stdin that Admit set")
}

func (s *backendSuite) checkUnadmitted(v *verdict) {
	denied := errors.New("the intent could not be written")
	var folder string
	attempt := func(mount bool) *visit {
		return v.tried(s.visit([]string{guest.Write + "/out/ran"}, func(x *visit) error {
			x.job.Admit = func() error {
				time.Sleep(300 * time.Millisecond) // room for a guest that does not wait
				return denied
			}
			if folder = filepath.Join(s.folder, "private", "unadmitted"); !mount {
				return nil
			}
			x.job.Mounts = []authority.Mount{{Host: folder, Guest: "/out", Writable: true}}
			return errors.Join(os.MkdirAll(folder, 0o700), os.Chmod(folder, 0o777))
		}))
	}
	x := attempt(true)
	if x.admissions.Load() == 0 && refusal(x) {
		x = attempt(false)
	}
	_, err := os.Stat(filepath.Join(folder, "ran"))
	v.require(!x.started() && err != nil, "the guest ran")
	if x.admissions.Load() == 0 {
		v.needs("the job did not get as far as Admit", x.err)
	}
	v.require(errors.Is(x.err, denied), "Run did not return Admit's error; it had %s", x.ending())
}

func (s *backendSuite) checkExit(v *verdict) {
	x := v.ran(s.survey())
	v.require(x.Ending == isolation.Exited && x.ExitCode == surveyStatus, "a guest that exits with %d had %s", surveyStatus, x.ending())
}

// An engine may give only the status, so a backend may call this an exit.
func (s *backendSuite) checkCrash(v *verdict) {
	const segmentationFault, abort = 128 + 11, 128 + 6
	x, want := v.ran(s.spinner()), segmentationFault
	if s.wasi() {
		want = abort
	}
	v.require(x.ExitCode == want && (x.Ending == isolation.Signalled || x.Ending == isolation.Exited), "its status should be %d; it had %s", want, x.ending())
	if x.Ending == isolation.Exited {
		v.notef("the backend does not tell a signal from an exit")
	}
}

func (s *backendSuite) checkOutOfMemory(v *verdict) {
	x := v.ran(s.hog())
	if x.reached(hogStep) {
		v.settle(NotApplicable, "the guest was not killed")
	}
	v.require(x.Ending == isolation.OutOfMemory, "it had %s", x.ending())
}

func (s *backendSuite) checkCancellation(v *verdict) {
	const ready, sleep = guest.Say + "ready", guest.Sleep + "20000"
	steps := []string{guest.Sleep + "0", guest.Orphan, ready, sleep}
	if s.wasi() {
		steps = steps[2:]
	}
	// Nor may a stdin that never ends hold Run up.
	silent, unused := io.Pipe()
	defer unused.Close()
	x := v.tried(s.visit(steps, func(x *visit) error {
		cancel := sync.OnceFunc(x.cancel)
		x.job.Stdin, x.stdout.then = silent, func() {
			if x.reached(ready) {
				cancel()
			}
		}
		return nil
	}))
	if !x.reached(ready) {
		v.answer(x, ready)
	}
	v.require(!x.reached(sleep), "the guest ran on for 20 s")
	v.require(x.err == nil && x.Ending == isolation.Stopped, "it had %s", x.ending())
	v.require(len(x.Controls) > 0, "the result has lost its controls")
	v.require(x.processes() == 0, "processes of the guest were alive when Run returned")
}

func (s *backendSuite) checkDescendants(v *verdict) {
	s.linuxOnly(v, "processes")
	x := s.survey()
	v.saw(x, guest.Orphan)
	_, stray := guest.Parse(x.stdout.bytes())
	v.require(len(stray) == 0, "a process wrote to stdout long after the guest had exited")
	v.require(s.survivors == 0, "%d of the guest's processes were alive when Run returned", s.survivors)
}
