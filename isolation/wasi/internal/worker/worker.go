package worker

import (
	"context"
	"encoding/json"
	"io"
	"math"
	"os"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation/wasi/internal/confine"
)

func init() {
	if len(os.Args) == 1 && os.Args[0] == Name {
		// The main goroutine is locked to its thread, which makes each pause of it slow.
		go serve()
		select {}
	}
}

func serve() {
	w := worker{orders: os.NewFile(ordersFD, "orders"), reports: json.NewEncoder(os.NewFile(reportsFD, "reports"))}
	report, err := w.work(context.Background())
	if err != nil {
		report = Report{Failure: fault.From(err)}
	}
	// Only here is it certain that the guest is not still running.
	if w.conclude(report) == nil && w.order.Lingers {
		_, _ = io.Copy(io.Discard, w.orders)
	}
	syscall.Exit(0)
}

// Environment is all that a worker is started with. It needs a second processor
// for the watchdog, and collects garbage only when it chooses to: see collector.
func Environment() []string {
	return []string{"GOGC=off", "GOMAXPROCS=" + strconv.Itoa(min(max(runtime.GOMAXPROCS(0), 2), maxCompilers))}
}

type worker struct {
	orders *os.File
	order  Order
	stage  atomic.Pointer[stage]
	memory linearMemory

	reporting sync.Mutex
	reports   *json.Encoder
}

func (w *worker) work(ctx context.Context) (Report, error) {
	orders := json.NewDecoder(w.orders)
	if err := orders.Decode(&w.order); err != nil {
		return Report{}, err
	}
	if err := closeInherited(); err != nil {
		return Report{}, err
	}
	binary, err := readModule()
	if err != nil {
		return Report{}, err
	}
	w.stage.Store(loading(&w.order, len(binary)))
	go w.watch()

	guest, err := w.load(ctx, binary)
	if err != nil {
		return Report{}, err
	}
	w.stage.Store(&stage{began: time.Now(), duration: math.MaxInt64, memoryBytes: math.MaxInt64})
	rehearse()
	var call Call
	if orders.Decode(&call) != nil {
		return Report{}, errNotAdmitted()
	}
	argv := make([]string, len(call.Argv))
	for i, word := range call.Argv {
		argv[i] = string(word)
	}
	guest.config = guest.config.WithArgs(argv...)
	guest.admit = sync.OnceFunc(func() { w.awaitAdmission(orders) })
	held := heapBytes()
	confine.KillAfter(w.order.Limits.Timeout() + Patience + Grace)
	confined := confine.Process(w.order.Mounts)
	w.stage.Store(running(w.order.Limits, held))

	w.reporting.Lock()
	err = w.reports.Encode(Report{Confined: &confined})
	w.reporting.Unlock()
	if err != nil {
		return Report{}, err
	}
	return w.run(ctx, guest, call.Input), nil
}

func errNotAdmitted() *fault.Error { return fault.New(fault.Cancelled, "the job was not admitted") }

// awaitAdmission does not count the wait against the guest's deadline.
func (w *worker) awaitAdmission(orders *json.Decoder) {
	resumed, paused, since := *w.stage.Load(), *w.stage.Load(), time.Now()
	paused.duration = math.MaxInt64
	w.stage.Store(&paused)
	runtime.Gosched() // or Go would soon take the long wait for a long run, and interrupt the guest
	var admitted bool
	if orders.Decode(&admitted) != nil || !admitted {
		w.finish(Report{Failure: errNotAdmitted()})
	}
	resumed.began = resumed.began.Add(time.Since(since))
	w.stage.Store(&resumed)
}

// rehearse does, before the call, what is slow only the first time.
func rehearse() {
	_ = json.Unmarshal([]byte(`{"Argv":[""]}`), new(Call))
	_ = json.NewEncoder(io.Discard).Encode(Report{Confined: new(confine.Applied)})
	heapBytes()
	runtime.LockOSThread() // which starts a thread
	runtime.UnlockOSThread()
}

func readModule() ([]byte, error) {
	module := os.NewFile(moduleFD, "module")
	defer module.Close()
	info, err := module.Stat()
	if err != nil {
		return nil, err
	}
	binary := make([]byte, info.Size())
	_, err = module.ReadAt(binary, 0) // another worker may have shared the offset
	return binary, err
}

// finish sends the last report and ends the process.
func (w *worker) finish(report Report) {
	_ = w.conclude(report)
	syscall.Exit(0)
}

// conclude sends the last report. It returns only to its first caller.
func (w *worker) conclude(report Report) error {
	w.reporting.Lock()
	if report.Failure == nil {
		current := w.stage.Load()
		report.Wall, report.PeakMemoryBytes = time.Since(current.began), w.memoryInUse(current)
	}
	var used unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &used)
	report.CPU = time.Duration(used.Nano())
	// The broker waits for the ends of these, which the exit would close last of all.
	_, _ = unix.Close(1), unix.Close(2)
	return w.reports.Encode(report)
}

// closeInherited closes what the broker itself inherited and so passed on.
// Whatever this process opened is marked close-on-exec.
func closeInherited() error {
	entries, err := os.ReadDir(descriptorFolder)
	for _, entry := range entries {
		if fd, _ := strconv.Atoi(entry.Name()); fd > moduleFD {
			if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
				_ = unix.Close(fd)
			}
		}
	}
	return err
}
