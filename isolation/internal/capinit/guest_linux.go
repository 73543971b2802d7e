package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/isolation/internal/seccomp"
	"github.com/capbroker/capbroker/isolation/internal/wire"
)

type guest struct {
	mux       *wire.Mux
	reporting sync.Mutex
	// parent runs functions on the one thread that gets the filter, and forks.
	parent chan func()
	// oomScore is opened while that is still allowed. It may be nil.
	oomScore *os.File
	streams  []uintptr

	deadline          *time.Timer
	admitted          atomic.Pointer[time.Time]
	running, timedOut atomic.Bool
}

func newGuest() *guest {
	g := &guest{parent: make(chan func())}
	g.oomScore, _ = os.OpenFile("/proc/self/oom_score_adj", os.O_RDWR, 0)
	go func() {
		runtime.LockOSThread()
		for work := range g.parent {
			work()
		}
	}()
	g.parent <- func() {} // it has its thread before the others are counted
	return g
}

func (g *guest) report(event wire.Event) {
	g.reporting.Lock()
	defer g.reporting.Unlock()
	_ = json.NewEncoder(g.mux.Stream(wire.Control)).Encode(event) // losing the broker ends the init
}

func (g *guest) answer(err error) {
	var event wire.Event
	if err != nil {
		event.Failure = err.Error()
	}
	g.report(event)
}

func (g *guest) confine(c *wire.Confinement) error {
	filtered := make(chan error)
	g.parent <- func() { filtered <- installFilter(c) }
	if err := <-filtered; err != nil {
		return fmt.Errorf("install the seccomp filter: %w", err)
	}
	if c.Fence != nil {
		g.parent <- func() { filtered <- c.Fence.Raise() }
		if err := <-filtered; err != nil {
			return err
		}
	}
	err := errors.Join(lower(unix.RLIMIT_CORE, 0), os.Chdir(c.WorkDir), g.openStreams(c.Call))
	for resource, most := range map[int]uint64{unix.RLIMIT_NOFILE: c.OpenFiles, unix.RLIMIT_NPROC: c.Processes} {
		if most != 0 {
			err = errors.Join(err, lower(resource, most))
		}
	}
	if err == nil && c.ProxyPort != 0 {
		err = g.listen(c.ProxyPort)
	}
	return err
}

func lower(resource int, most uint64) error {
	var current syscall.Rlimit
	if err := syscall.Getrlimit(resource, &current); err != nil {
		return err
	}
	most = min(most, current.Max)
	return syscall.Setrlimit(resource, &syscall.Rlimit{Cur: most, Max: most})
}

// installFilter confines the calling thread and its children.
func installFilter(c *wire.Confinement) error {
	filter, err := seccomp.Filter(seccomp.Options{
		SharesUser: true, NoUnixSockets: c.NoUnixSockets, NoIPSockets: c.NoIPSockets, AskForTCP: c.LoopbackTCP,
	})
	if err = errors.Join(err, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)); err != nil {
		return err
	}
	var flags uintptr
	if c.LoopbackTCP {
		if err := tryLoopbackSocket(); err != nil {
			return err
		}
		flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER
	}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(filter)))
	if errno != 0 {
		return errno
	}
	if c.LoopbackTCP {
		go supplySockets(listener)
	}
	return nil
}

func (g *guest) setDeadline(after time.Duration) {
	g.admitted.Store(new(time.Now()))
	if g.deadline != nil {
		g.deadline.Stop()
	}
	g.deadline = time.AfterFunc(after, func() {
		g.timedOut.Store(true)
		killAll()
	})
}

func killAll() { _ = unix.Kill(-1, unix.SIGKILL) }

// start returns once there is a process for a later Stop to find.
func (g *guest) start(command *wire.Command) {
	forked := make(chan struct{})
	g.parent <- func() {
		g.running.Store(true)
		pid, errno := g.fork(command)
		for _, fd := range g.streams {
			_ = unix.Close(int(fd))
		}
		if g.timedOut.Load() {
			killAll()
		}
		close(forked)
		ending := wire.Ending{Errno: int(errno)}
		if errno == 0 {
			ending = g.wait(pid)
		}
		g.running.Store(false)
		g.report(wire.Event{Ending: &ending})
	}
	<-forked
}

func (g *guest) fork(command *wire.Command) (int, syscall.Errno) {
	// The guest inherits the worst score, so that the kernel kills it before the init.
	usual := make([]byte, 8)
	n, _ := g.oomScore.ReadAt(usual, 0)
	_, _ = g.oomScore.WriteAt([]byte("1000"), 0)
	defer g.oomScore.WriteAt(usual[:n], 0) //nolint:errcheck // it is only a preference

	how := &syscall.ProcAttr{Env: texts(command.Env), Files: g.streams, Sys: &syscall.SysProcAttr{Setsid: true}}
	reason := syscall.ENOENT
	for _, path := range texts(command.Paths) {
		pid, err := 0, unix.Access(path, unix.F_OK)
		if err == nil {
			pid, err = syscall.ForkExec(path, texts(command.Argv), how)
		}
		switch errno, _ := errors.AsType[syscall.Errno](err); errno {
		case syscall.ENOENT, syscall.ENOTDIR:
		case syscall.EACCES:
			reason = errno
		default:
			return pid, errno
		}
	}
	return 0, reason
}

func texts(words [][]byte) (all []string) {
	for _, word := range words {
		all = append(all, string(word))
	}
	return all
}

// wait reaps orphans until the first process ends, and then ends the rest.
func (g *guest) wait(first int) (ending wire.Ending) {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WALL, nil)
		if errors.Is(err, unix.ECHILD) {
			break
		}
		if pid == first && ending.Processes == 0 {
			ending.Wall, ending.TimedOut = time.Since(*g.admitted.Load()), g.timedOut.Load()
			ending.Code, ending.Signal = status.ExitStatus(), max(0, int(status.Signal()))
			killAll()
		}
		if err == nil && (pid == first || ending.Processes > 0) {
			ending.Processes++
		}
	}
	var used unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_CHILDREN, &used)
	ending.CPU = time.Duration(used.Utime.Nano() + used.Stime.Nano())
	return ending
}
