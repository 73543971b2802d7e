package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/isolation/internal/wire"
)

func main() {
	// Being hung up on is the usual end.
	if err := serve(); !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, io.EOF) {
		fmt.Fprintln(os.Stderr, "capinit:", err)
		os.Exit(1)
	}
}

func serve() error {
	if len(os.Args) != 2 || os.Getpid() != 1 {
		return errors.New("it must be process 1, and be told how long to wait for a silent broker")
	}
	patience, err := time.ParseDuration(os.Args[1])
	if err != nil {
		return err
	}
	g := newGuest()
	if err := harden(); err != nil {
		return err
	}
	broker := &link{patience: patience}
	broker.silence = time.AfterFunc(time.Hour, func() {
		// A running guest has its deadline, and its broker may only be suspended.
		if !g.running.Load() {
			os.Exit(1)
		}
		broker.silence.Reset(patience)
	})
	broker.silence.Reset(patience)
	var key wire.Key
	if _, err := io.ReadFull(broker, key[:]); err != nil {
		return err
	}
	broker.mask = key.Mask()
	g.mux = wire.New(broker, broker)

	ended := make(chan error, 2)
	go func() { ended <- g.mux.Serve(func(*wire.Stream) {}) }()
	go func() { ended <- obey(g) }()
	return <-ended
}

// link is the container's stdin and stdout.
type link struct {
	patience time.Duration
	silence  *time.Timer
	mask     func([]byte)
}

func (l *link) Read(p []byte) (int, error) {
	defer l.silence.Reset(l.patience)
	return os.Stdin.Read(p)
}

// Write alters p, which the mux does not use again.
func (l *link) Write(p []byte) (int, error) {
	l.mask(p)
	return os.Stdout.Write(p)
}

func obey(g *guest) error {
	for requests := json.NewDecoder(g.mux.Stream(wire.Control)); ; {
		var request wire.Request
		if err := requests.Decode(&request); err != nil {
			return err
		}
		switch {
		case request.Look != nil:
			g.report(wire.Event{Sight: look(request.Look)})
		case request.Make != nil:
			g.answer(makeFile(request.Make))
		case request.Confine != nil:
			g.answer(g.confine(request.Confine))
		case request.Deadline != 0:
			g.setDeadline(request.Deadline)
		case request.Start != nil:
			g.start(request.Start)
		case request.Stop:
			killAll()
		}
	}
}

func harden() error {
	runtime.GOMAXPROCS(1)
	// With no handler, a signal from within the container is dropped.
	for signal := uintptr(1); signal <= 64; signal++ {
		var byDefault [4]uint64
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, signal, uintptr(unsafe.Pointer(&byDefault)), 0, 8, 0, 0)
	}
	_ = unix.CloseRange(3, ^uint(0), unix.CLOSE_RANGE_CLOEXEC) // in case the runtime leaked one
	unix.Umask(0o022)
	return errors.Join(reserveThreads(), unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
}

// reserveThreads leaves Go with idle threads, since it crashes if it needs one
// and the guest has used up the limit.
func reserveThreads() error {
	tasks, err := unix.Open("/proc/self/task", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	var holders sync.WaitGroup
	release := make(chan struct{})
	for range wire.Threads {
		// An ordinary call could itself make Go start a thread.
		var folder unix.Stat_t
		_, _, _ = unix.RawSyscall(unix.SYS_FSTAT, uintptr(tasks), uintptr(unsafe.Pointer(&folder)), 0)
		if folder.Nlink >= 2+wire.Threads {
			break
		}
		locked := make(chan struct{})
		holders.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			close(locked)
			<-release
		})
		<-locked
	}
	close(release)
	holders.Wait()
	return unix.Close(tasks)
}
