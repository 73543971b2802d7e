package broker_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/internal/errtest"
	"github.com/capbroker/capbroker/internal/policy"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/internal/wasmtest"
	"github.com/capbroker/capbroker/internal/wheeltest"
)

// The module names its process once it is imported, so the test can see it wait.
const visitor = `
import ctypes, os, time
name = b"%s"
ctypes.CDLL(None).prctl(15, name)
seen = []

def visit(word, pause=0):
    time.sleep(pause)
    found = [*seen, *os.listdir("/tmp")]
    seen.append(word)
    open("/tmp/" + word, "w").close()
    print(word)
    return found
`

const noApprovalOfRanges = `forbid (principal, action == Action::"approve", resource) when { context.call.locator like "*>*" };`

var visitors atomic.Int32

type standbyTest struct {
	*testing.T
	*broker.Broker
	name, home string
}

func newStandbyTest(t *testing.T, standbys int) standbyTest {
	return newStandbyTestOf(t, standbys, visitor)
}

func newStandbyTestOf(t *testing.T, standbys int, module string) standbyTest {
	t.Parallel()
	name := fmt.Sprintf("v%d-%d", os.Getpid(), visitors.Add(1))
	index := wheeltest.Serve(t, wheeltest.Wheel{Name: "visitor", Files: map[string]string{"visitor.py": fmt.Sprintf(module, name)}})
	home := rig.TempDir(t)
	errtest.Check(t, os.WriteFile(filepath.Join(home, policy.FileName), []byte(policy.Default+noApprovalOfRanges), 0o600))
	b, err := broker.Open(broker.Config{Home: home, Indexes: []string{index.URL}, Standbys: standbys})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = b.Close() })
	return standbyTest{t, b, name, home}
}

func visit(actor, word string) broker.Call {
	return broker.Call{Target: broker.Target{Locator: "pypi:visitor", Symbol: "visit", Actor: actor}, Input: []byte(`["` + word + `"]`)}
}

func (s standbyTest) expect(call broker.Call, standby, stdout string) {
	s.Helper()
	result, err := s.Broker.Run(s.Context(), call)
	if err != nil {
		s.Fatal(err)
	}
	if result.Receipt.Standby != standby || result.Stdout != stdout+"\n" || result.Output != nil && string(result.Output) != "[]" {
		s.Errorf("standby %q, stdout %q, found %s", result.Receipt.Standby, result.Stdout, result.Output)
	}
}

func (s standbyTest) stand(call broker.Call) string {
	refused, _ := s.Broker.Run(s.Context(), call)
	approval, err := s.Approve(broker.ApproveRequest{ReceiptID: refused.Receipt.ID, Standing: true})
	if err != nil {
		s.Fatal(err)
	}
	return approval.ID
}

func (s standbyTest) imported() int { return len(s.guests()) }

func (s standbyTest) guests() (pids []int) {
	names, _ := filepath.Glob("/proc/[0-9]*/comm")
	for _, file := range names {
		if name, _ := os.ReadFile(file); strings.TrimSpace(string(name)) == s.name {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			pids = append(pids, pid)
		}
	}
	return pids
}

func (s standbyTest) awaitImported(want int) {
	s.Helper()
	for deadline := time.Now().Add(30 * time.Second); s.imported() != want; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("%d guests wait with the module imported, want %d", s.imported(), want)
		}
	}
}

func (s standbyTest) leaveOneWaiting() (approvalID string) {
	approvalID = s.stand(visit("bot", "x"))
	s.expect(visit("bot", "one"), "", "one")
	s.awaitImported(1)
	return approvalID
}

func TestPreloadedStandbyTakesOneCallAndDiesOnRevocation(t *testing.T) {
	s := newStandbyTest(t, 4)
	approval := s.leaveOneWaiting()
	s.expect(visit("bot", "two"), "preloaded", "two")
	s.expect(visit("bot", "three"), "preloaded", "three")

	// The binding is the same, but policy does not honour the approval for this locator.
	ranged := visit("bot", "ranged")
	ranged.Locator += ">0"
	if result, _ := s.Broker.Run(t.Context(), ranged); result.Receipt.Reason != "approval_required" {
		t.Errorf("a call whose approval policy forbids is %s, on standby %q", result.State, result.Receipt.Standby)
	}

	granted := visit("", "four")
	granted.Approve, granted.Grants.Env = true, map[string]string{"A": "b"}
	s.expect(granted, "", "four")
	s.expect(granted, "", "four")

	s.awaitImported(1)
	if _, err := s.Revoke(approval, ""); err != nil {
		t.Fatal(err)
	}
	if result, _ := s.Broker.Run(t.Context(), visit("bot", "five")); result.State != "rejected" {
		t.Errorf("after revocation: %+v", result)
	}
	s.awaitImported(0)
}

func TestNoCodeStartsEarlyOnACallersOwnApproval(t *testing.T) {
	s := newStandbyTest(t, 4)
	call := visit("", "word")
	call.Approve = true
	s.expect(call, "", "word")
	time.Sleep(500 * time.Millisecond)
	if s.imported() != 0 {
		t.Error("the module was imported ahead of any approval")
	}
	s.expect(call, "prepared", "word")

	module := broker.Target{Locator: "wasm:" + wasmtest.File(t, "guest.wasm", wasmtest.GoGuest(t))}
	s.expect(broker.Call{Target: module, Args: []string{"echo|first"}}, "", "first")
	s.expect(broker.Call{Target: module, Args: []string{"echo|second"}}, "prepared", "second")
}

func TestStandbysAreBoundedAndKeepTheDeadline(t *testing.T) {
	s := newStandbyTest(t, 1)
	timed := visit("bob", "word")
	timed.Limits.TimeoutMillis = 2000
	s.stand(visit("ann", "word"))
	s.stand(timed)
	s.expect(visit("ann", "word"), "", "word")
	s.expect(timed, "", "word")
	s.expect(timed, "preloaded", "word")
	s.awaitImported(1)

	timed.Input = []byte(`["word", 60]`)
	if result, _ := s.Broker.Run(t.Context(), timed); result.Receipt.Reason != "timeout" || result.Receipt.Standby != "preloaded" {
		t.Errorf("got %+v", result.Receipt)
	}
	s.expect(visit("ann", "word"), "", "word")
	s.awaitImported(1)
	if err := s.Close(); err != nil || s.imported() != 0 {
		t.Errorf("%d guests outlive the broker: %v", s.imported(), err)
	}
}

func TestStandbyThatDiedIsNotGivenACall(t *testing.T) {
	s := newStandbyTest(t, 4)
	s.leaveOneWaiting()
	if err := syscall.Kill(s.guests()[0], syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	s.awaitImported(0)
	time.Sleep(300 * time.Millisecond)
	s.expect(visit("bot", "two"), "", "two")
}

func TestJSONInsideAStringIsNamed(t *testing.T) {
	s := newStandbyTest(t, 0)
	call := visit("", "")
	call.Approve, call.Input = true, []byte(`"[\"word\"]"`)
	if result, err := s.Broker.Run(t.Context(), call); err == nil || !strings.Contains(result.Error.Hint, "a string that holds JSON") {
		t.Errorf("got %+v", result.Error)
	}
}
