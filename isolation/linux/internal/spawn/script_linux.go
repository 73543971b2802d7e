package spawn

import (
	"fmt"
	"reflect"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// Script is a list of system calls for a process that has no Go runtime.
type Script struct {
	steps []*Step
	// referenced keeps alive, and on the heap, what the steps point to.
	referenced []any
	// failed is one more than the index of the step that failed. The process
	// that runs the script writes it and errno.
	failed int
	errno  syscall.Errno
	// busyRetries is how often a step is tried again after ETXTBSY.
	busyRetries int
	busyPause   unix.Timespec
}

// Step is one system call. As an argument of a later step, it stands for its result.
type Step struct {
	stage     string
	trap      uintptr
	args      [6]*uintptr
	constants [6]uintptr
	tolerated [3]syscall.Errno
	// zeroFails is for reads, where 0 means that the broker has gone.
	zeroFails bool
	result    uintptr
	copyTo    *int32
}

// Call appends a system call. The stage names it in errors. An argument is an
// integer, a string, a list of strings, a pointer, a slice or an earlier Step.
// A string ends at its first NUL.
func (s *Script) Call(stage string, trap uintptr, args ...any) *Step {
	step := &Step{stage: stage, trap: trap}
	for i := range step.args {
		step.args[i] = &step.constants[i]
	}
	for i, arg := range args {
		if earlier, ok := arg.(*Step); ok {
			step.args[i] = &earlier.result
		} else {
			step.constants[i] = s.word(arg)
		}
	}
	s.steps = append(s.steps, step)
	return step
}

// Tolerate lets the script go on after any of up to three errors.
func (s *Step) Tolerate(errnos ...syscall.Errno) { copy(s.tolerated[:], errnos) }

// CopyTo also stores the step's result in a structure that a later step points to.
func (s *Step) CopyTo(field *int32) { s.copyTo = field }

// Omit removes the steps of some stages, so that a test can show what they are for.
func (s *Script) Omit(stages ...string) {
	s.steps = slices.DeleteFunc(s.steps, func(step *Step) bool { return slices.Contains(stages, step.stage) })
}

func (s *Script) word(arg any) uintptr {
	switch arg := arg.(type) {
	case int:
		return uintptr(arg)
	case uintptr:
		return arg
	case string:
		return s.word(append([]byte(arg), 0))
	case []string:
		vector := make([]uintptr, len(arg)+1)
		for i, text := range arg {
			vector[i] = s.word(text)
		}
		return s.word(vector)
	default:
		s.referenced = append(s.referenced, arg)
		return reflect.ValueOf(arg).Pointer()
	}
}

// closeAllBut drops every other descriptor. A copy of one of the broker's would
// keep its pipes open and its locks held.
func (s *Script) closeAllBut(keep ...int) {
	next := 0
	for _, fd := range slices.Sorted(slices.Values(keep)) {
		if fd > next {
			s.Call("close descriptors", unix.SYS_CLOSE_RANGE, next, fd-1)
		}
		next = fd + 1
	}
	s.Call("close descriptors", unix.SYS_CLOSE_RANGE, next, -1)
}

// await blocks the script until the broker writes a byte to fd.
func (s *Script) await(fd int) {
	s.Call("wait for the broker", unix.SYS_READ, fd, new(byte), 1).zeroFails = true
}

// StageError names the step of a sandbox's set-up that failed.
type StageError struct {
	Stage string
	Errno syscall.Errno
}

func (e *StageError) Error() string { return fmt.Sprintf("%s: %v", e.Stage, e.Errno) }
func (e *StageError) Unwrap() error { return e.Errno }

func (s *Script) err() error {
	if s == nil || s.failed == 0 {
		return nil
	}
	return &StageError{Stage: s.steps[s.failed-1].stage, Errno: s.errno}
}
