package spawn

import (
	"errors"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Spec is a sandbox to start.
type Spec struct {
	// Namespaces are CLONE_NEW flags. User and PID namespaces are always new.
	Namespaces uint64
	IDs        IDMap
	// Cgroup is a cgroup v2 folder for the guest to start in, or nil.
	Cgroup *os.File
	// Setup is what the guest's process does first, with every capability in
	// the new namespaces. Uses lists the broker's descriptors that it needs.
	Setup *Script
	Uses  []*os.File

	// Files become the guest's descriptors, from 0.
	Files []*os.File
	// EndsAtExit lets Wait return as soon as a guest that never had a second thread
	// or process is inside its exit. Its memory and descriptors then last until Stop.
	EndsAtExit bool
}

// Command is what a guest executes.
type Command struct {
	// Paths are tried in turn until one can be executed.
	Paths     []string
	Argv, Env []string
}

// ExecStage is the stage of a StageError for a command that cannot be executed.
const ExecStage = "execute"

// Sandbox is a started init whose guest waits for Release.
type Sandbox struct {
	// PID is init's.
	PID  int
	init *child
	// Closing lifeline ends the sandbox. Init closes done.
	lifeline, done *os.File
	deadline       int
}

// Start makes the namespaces and lets the guest's process run spec.Setup.
func Start(spec Spec) (*Sandbox, error) {
	theirs, sandbox, err := openChannels()
	if err != nil {
		return nil, err
	}
	defer theirs.close()
	sandbox.init = sandbox.plan(spec, theirs)
	sandbox.PID, err = start(sandbox.init, "create namespaces")
	runtime.KeepAlive(spec)
	if err != nil {
		sandbox.closeChannels()
		return nil, err
	}
	if err := spec.IDs.write(sandbox.PID); err != nil {
		sandbox.Close()
		return nil, err
	}
	sandbox.goAhead()
	return sandbox, nil
}

func start(c *child, stage string) (int, error) {
	pid := clone(&c.args, c)
	if pid < 0 {
		return 0, &StageError{Stage: stage, Errno: syscall.Errno(-pid)}
	}
	return pid, nil
}

func (s *Sandbox) plan(spec Spec, ch channels) *child {
	own := []int{ch.lifeline, ch.done, ch.deadline, ch.children}
	before := new(Script)
	before.closeAllBut(append(descriptors(spec.Files, spec.Uses, []*os.File{spec.Cgroup}), own...)...)
	before.Call("leave the terminal", unix.SYS_SETSID)
	before.Call("block SIGCHLD", unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, onlySIGCHLD(), 0, sigsetSize)
	resetSignals(before)
	// Init's working folder would keep the host's file system attached.
	before.Call("leave the working folder", unix.SYS_CHDIR, "/")
	before.await(ch.lifeline)

	spec.Setup.announce(ch.deadline)
	spec.Setup.await(spec.Setup.arrange(descriptors(spec.Files), ch.lifeline))

	// CLONE_VFORK also keeps the OOM killer from taking the broker for the guest.
	init := &supervisor{guest: newChild(unix.CLONE_VFORK, spec.Setup), started: new(Script), done: uintptr(ch.done)}
	if spec.Cgroup != nil {
		init.guest.args.flags |= unix.CLONE_INTO_CGROUP
		init.guest.args.cgroup = uint64(spec.Cgroup.Fd())
	}
	init.watched[watchLifeline] = unix.PollFd{Fd: int32(ch.lifeline), Events: unix.POLLIN}
	init.watched[watchDeadline] = unix.PollFd{Fd: int32(ch.deadline), Events: unix.POLLIN}
	init.watched[watchChildren] = unix.PollFd{Fd: int32(ch.children), Events: unix.POLLIN}
	init.started.closeAllBut(own...)
	if spec.EndsAtExit {
		init.exit.lastPIDPath, _ = unix.BytePtrFromString("/proc/sys/kernel/ns_last_pid")
	}

	c := newChild(spec.Namespaces|unix.CLONE_NEWUSER|unix.CLONE_NEWPID, before)
	c.init = init
	return c
}

// arrange gives the guest its descriptors, from 0, and closes all others but the
// lifeline. That it moves to the number returned, which closes with the command's start.
func (s *Script) arrange(files []int, lifeline int) int {
	// A source may stand where another is to go, so all move out of the way first.
	var moved []*Step
	for _, fd := range append(files, lifeline) {
		moved = append(moved, s.Call("arrange descriptors", unix.SYS_FCNTL, fd, unix.F_DUPFD, len(files)+1))
	}
	for target := range files {
		s.Call("arrange descriptors", unix.SYS_DUP3, moved[target], target)
	}
	s.Call("arrange descriptors", unix.SYS_DUP3, moved[len(files)], len(files), unix.O_CLOEXEC)
	s.Call("close descriptors", unix.SYS_CLOSE_RANGE, len(files)+1, -1)
	s.Call("unblock signals", unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, new(unix.Sigset_t), 0, sigsetSize)
	return len(files)
}

// commandScript is the guest's last steps.
func commandScript(command Command) *Script {
	// A process that the broker started while it unpacked the command holds that file
	// open for writing, until it first runs and closes what it inherited.
	script := &Script{busyRetries: 1000, busyPause: unix.NsecToTimespec(int64(2 * time.Millisecond))}
	argv, env := script.word(command.Argv), script.word(command.Env)
	for i, path := range command.Paths {
		step := script.Call(ExecStage, unix.SYS_EXECVE, path, argv, env)
		if i < len(command.Paths)-1 {
			step.Tolerate(unix.ENOENT, unix.ENOTDIR, unix.EACCES)
		}
	}
	return script
}

// resetSignals undoes what nohup and the like ignore, which survives exec.
func resetSignals(script *Script) {
	defaultAction := new([4]uintptr)
	for signal := unix.SIGHUP; signal <= unix.SIGSYS; signal++ {
		if signal != unix.SIGKILL && signal != unix.SIGSTOP {
			script.Call("reset signals", unix.SYS_RT_SIGACTION, int(signal), defaultAction, 0, sigsetSize)
		}
	}
}

func descriptors(lists ...[]*os.File) (fds []int) {
	for _, files := range lists {
		for _, file := range files {
			if file != nil {
				fds = append(fds, int(file.Fd()))
			}
		}
	}
	return fds
}

// SetDeadline has init end the sandbox after this long from now.
func (s *Sandbox) SetDeadline(after time.Duration) error {
	return unix.TimerfdSettime(s.deadline, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(after.Nanoseconds())}, nil)
}

// Release lets the guest execute a command, once. If the sandbox has already
// failed, Wait says why.
func (s *Sandbox) Release(command Command) {
	s.execute(command)
	s.watchExit()
}

func (s *Sandbox) execute(command Command) {
	s.init.init.guest.command = commandScript(command)
	s.goAhead()
}

// watchExit tells init that the guest is free to be traced.
func (s *Sandbox) watchExit() {
	if s.init.init.exit.lastPIDPath != nil {
		s.goAhead()
	}
}

func (s *Sandbox) goAhead() { _, _ = s.lifeline.Write([]byte{0}) }

// Running reports whether the guest has executed its command.
func (s *Sandbox) Running() bool { return atomic.LoadUint32(&s.init.init.running) == 1 }

// Stop kills every process in the sandbox. It may be called at any time.
func (s *Sandbox) Stop() { _ = s.lifeline.Close() }

// Outcome is how a guest ended.
type Outcome struct {
	Status   unix.WaitStatus
	TimedOut bool
	CPU      time.Duration
	// Processes counts those that there were at the end.
	Processes int
}

// AwaitEnd returns when nothing of the guest can run. It blocks its thread, which
// the kernel wakes far sooner than Go's poller would wake a goroutine.
func (s *Sandbox) AwaitEnd() {
	if conn, err := s.done.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) {
			for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
				_, err = unix.Read(int(fd), make([]byte, 1))
			}
		})
	}
}

// Wait is AwaitEnd, and says how the guest ended.
func (s *Sandbox) Wait() (Outcome, error) {
	s.AwaitEnd()
	init := s.init.init
	if init.guestPID < 0 {
		return Outcome{}, &StageError{Stage: "start the guest", Errno: syscall.Errno(-init.guestPID)}
	}
	if err := errors.Join(s.init.script.err(), init.guest.script.err(), init.guest.command.err(), init.started.err()); err != nil {
		return Outcome{}, err
	}
	outcome := Outcome{
		Status:    unix.WaitStatus(init.guestStatus),
		Processes: init.reaped,
		TimedOut:  init.watched[watchDeadline].Revents != 0,
		CPU:       time.Duration(init.usage.Utime.Nano() + init.usage.Stime.Nano()),
	}
	if !init.guestReaped {
		// Init itself was killed. The kernel kills the rest before init can be waited for.
		outcome.Status = unix.WaitStatus(unix.SIGKILL)
		waitFor(s.PID, unix.WNOWAIT)
	}
	return outcome, nil
}

// Close stops the sandbox and waits until the kernel has torn it down.
func (s *Sandbox) Close() {
	s.closeChannels()
	waitFor(s.PID, 0)
	runtime.KeepAlive(s.init)
}

func (s *Sandbox) closeChannels() {
	s.Stop()
	_ = s.done.Close()
	_ = unix.Close(s.deadline)
}

func waitFor(pid, options int) {
	for errors.Is(unix.Waitid(unix.P_PID, pid, nil, unix.WEXITED|options, nil), unix.EINTR) {
		continue
	}
}
