package broker_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/internal/errtest"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/internal/wheeltest"
)

const ender = `
import ctypes, os, signal, threading, time

def tracer():
    time.sleep(0.2)
    return [line.split()[1] for line in open("/proc/self/status") if line.startswith("TracerPid")][0]

def end(how):
    os.write(1, b"said")
    if how == "status":
        os._exit(7)
    if how == "signal":
        os.kill(os.getpid(), signal.SIGTERM)
    if how == "handled":
        signal.signal(signal.SIGUSR1, lambda *_: os.write(1, b" handled"))
        os.kill(os.getpid(), signal.SIGUSR1)
    if how == "main thread first":
        threading.Thread(target=lambda: (time.sleep(0.1), os.write(1, b" later"), os._exit(3))).start()
        ctypes.CDLL(None).pthread_exit(0)
    if how == "child" and os.fork() == 0:
        time.sleep(600)
    if how == "much":
        time.sleep(0.05)
        print("x" * 300000)
    if how == "memory":
        hoard = [b"x" * (1 << 20) for _ in range(600)]
        time.sleep(600)
    return how
`

// A standby's end is seen as its exit begins, which must change nothing of the account.
func TestAStandbyEndsAsAnyGuestDoes(t *testing.T) {
	t.Parallel()
	index := wheeltest.Serve(t, wheeltest.Wheel{Name: "ender", Files: map[string]string{"ender.py": ender}})
	b, err := broker.Open(broker.Config{Home: rig.TempDir(t), Indexes: []string{index.URL}, Standbys: 2})
	errtest.Check(t, err)
	t.Cleanup(func() { _ = b.Close() })
	s := standbyTest{T: t, Broker: b}
	call := func(symbol, input string) broker.Call {
		c := broker.Call{Target: broker.Target{Locator: "pypi:ender", Symbol: symbol, Actor: "bot"}, Input: []byte(input)}
		if os.Geteuid() == 0 { // with no cgroup, only the default limit is accepted
			c.Limits.MemoryBytes = 64 << 20
		}
		return c
	}
	run := func(symbol, input string) *broker.Result {
		result, _ := b.Run(t.Context(), call(symbol, input))
		return result
	}
	s.stand(call("tracer", ""))
	if first, second := run("tracer", ""), run("tracer", ""); string(first.Output) != `"0"` || string(second.Output) == `"0"` {
		t.Errorf("the tracer is %s without a standby, and %s with one", first.Output, second.Output)
	}

	s.stand(call("end", ""))
	for how, want := range map[string]string{
		"return":            " 0 said",
		"status":            "exit_status 7 said",
		"signal":            "signal 143 said",
		"handled":           " 0 said handled",
		"main thread first": "exit_status 3 said later",
		"child":             " 0 said",
		"much":              " 0 said" + strings.Repeat("x", 300000) + "\n",
		"memory":            "out_of_memory 137 said",
	} {
		run("end", `["return"]`)
		result := run("end", fmt.Sprintf("[%q]", how))
		receipt := result.Receipt
		if got := fmt.Sprint(receipt.Reason, " ", *receipt.ExitCode, " ", result.Stdout); got != want || receipt.Standby != "preloaded" || receipt.Usage.CPUMicros == 0 {
			t.Errorf("%s: got %.60q, standby %q, usage %+v", how, got, receipt.Standby, receipt.Usage)
		}
	}
}

// clogger fills the pipe of an input that has not come, and exits when its call does.
const clogger = `
import select
if not select.select([3], [], [], 0)[0]:
    os.write(os.open("/proc/self/fd/3", os.O_WRONLY | os.O_NONBLOCK), bytes(1 << 20))
    ctypes.CDLL(None).prctl(15, name)
    os.read(0, 1)
    os._exit(5)
`

func TestAStandbyThatFillsItsOwnInputDoesNotHoldUpItsCall(t *testing.T) {
	s := newStandbyTestOf(t, 1, strings.Replace(visitor, "ctypes.CDLL(None).prctl(15, name)", clogger, 1))
	s.leaveOneWaiting()
	patience, cancel := context.WithTimeout(t.Context(), 15*time.Second)
	defer cancel()
	result, _ := s.Broker.Run(patience, visit("bot", "two"))
	if patience.Err() != nil || *result.Receipt.ExitCode != 5 {
		t.Errorf("got exit code %d, and the wait for it: %v", *result.Receipt.ExitCode, patience.Err())
	}
}
