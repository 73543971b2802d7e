package cli_test

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/capbroker/capbroker/broker"
)

func (s shell) result(command *exec.Cmd) (result broker.Result) {
	out, _ := command.Output()
	if err := json.Unmarshal(out, &result); err != nil || result.Receipt == nil {
		s.Errorf("%v: %s", err, out)
	}
	return result
}

func (s shell) race(processes int, args ...string) []broker.Result {
	results := make([]broker.Result, processes)
	var racing sync.WaitGroup
	for i := range results {
		racing.Go(func() { results[i] = s.result(s.cap(args...)) })
	}
	if racing.Wait(); s.Failed() {
		s.FailNow()
	}
	return results
}

func TestOneApprovalRacedByFiftyStartsOneRun(t *testing.T) {
	s := newShell(t)
	call := []string{"run", s.image, "-o", "json", "--", "guest", "echo", "ran"}
	s.must(s.cap("approve", s.result(s.cap(call...)).Receipt.ID).Run())
	ran := 0
	for _, result := range s.race(50, call...) {
		if ran += strings.Count(result.Stdout, "ran"); result.Stdout == "" && result.Receipt.Reason != "approval_required" {
			t.Errorf("a loser got %v", result.Error)
		}
	}
	if ran != 1 {
		t.Errorf("%d runs started", ran)
	}
	s.must(s.cap("receipts", "verify").Run())
}

func TestRacingRepeatsOfAKeyAllGetTheOneReceipt(t *testing.T) {
	s := newShell(t)
	call := []string{"run", s.image, "-o", "json", "--idempotency-key", "k", "--", "guest", "hog", "1", "300"}
	s.must(s.cap("approve", s.result(s.cap(call...)).Receipt.ID).Run())
	results := s.race(12, call...)
	for _, result := range results {
		if result.Receipt.ID != results[0].Receipt.ID {
			t.Errorf("another receipt: %+v", result.Error)
		}
	}
	s.expectReceipts("completed, rejected approval_required")
}

func TestUnknownRunIsNotRetriedAndCanBeReconciled(t *testing.T) {
	s := newShell(t)
	flags := []string{"--net", "api.invalid", "--idempotency-key", "k"}
	command, _ := s.linger(flags...)
	s.must(command.Process.Kill())
	_ = command.Wait()

	repeat := s.result(s.cap(append([]string{"-o", "json"}, command.Args[1:]...)...))
	if !repeat.Replayed || repeat.State != "unknown" {
		t.Fatalf("the repeat is %+v", repeat)
	}
	s.must(s.cap("receipts", "reconcile", repeat.Receipt.ID, "--state", "failed", "--note", "nothing arrived").Run())
	shown, err := s.cap("receipts", "show", repeat.Receipt.ID).Output()
	if s.must(err); !strings.Contains(string(shown), "unknown (found to have failed)") {
		t.Errorf("%s", shown)
	}
	s.expectReceipts("unknown interrupted")
}

func TestStdinThatComesAfterApprovalNeverReachesTheGuest(t *testing.T) {
	s := newShell(t)
	call := []string{"run", s.image, "--", "guest", "cat", "announce"}
	s.must(s.cap("approve", s.result(s.cap(append([]string{"-o", "json"}, call...)...)).Receipt.ID).Run())
	command := s.cap(call...)
	stdin, err := command.StdinPipe()
	s.must(err)
	stdout, err := command.StdoutPipe()
	s.must(err)
	s.must(command.Start())
	_, err = io.ReadFull(stdout, make([]byte, len("reading\n")))
	s.must(err)
	_, err = io.WriteString(stdin, "unapproved")
	s.must(err)
	if rest, _ := io.ReadAll(stdout); len(rest) > 0 {
		t.Errorf("the guest read %q", rest)
	}
	_ = command.Wait()
	s.expectReceipts("failed stream_lost, rejected approval_required")
}

func TestSlowStdinIsNeverTakenForAnEmptyOne(t *testing.T) {
	s := newShell(t)
	slowly := func(command *exec.Cmd) *exec.Cmd {
		stdin, err := command.StdinPipe()
		s.must(err)
		time.AfterFunc(time.Second, func() {
			_, _ = io.WriteString(stdin, "late")
			stdin.Close()
		})
		return command
	}
	call := []string{"run", s.image, "-o", "json", "--mount", t.TempDir() + ":/out:rw", "guest", "cat"}
	if keyed := s.result(slowly(s.cap(append(call, "--approve", "--idempotency-key", "k")...))); keyed.Stdout != "late" {
		t.Errorf("with a key: %+v", keyed)
	}

	s.must(s.cap("approve", s.result(s.cap(call...)).Receipt.ID).Run())
	if approved := s.result(slowly(s.cap(call...))); approved.State != "rejected" {
		t.Errorf("with an approval of no input: %+v", approved)
	}
}

func TestStdinThatTheGuestIgnoresIsLeftForTheShell(t *testing.T) {
	s := newShell(t)
	loop := `while read -r word; do cap run "$0" --approve -- guest echo "$word"; done`
	script := exec.Command("sh", "-c", `printf 'a\nb\n' | tee "$HOME/words" | `+loop+"; "+loop+` <"$HOME/words"`, s.image)
	script.Env = slices.Concat(s.cap().Env, []string{"PATH=" + os.Getenv("PATH")})
	if out, err := script.Output(); err != nil || string(out) != "a\nb\na\nb\n" {
		t.Errorf("got %q, %v", out, err)
	}
}
