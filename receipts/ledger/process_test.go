package ledger

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

const roleVariable = "LEDGER_TEST_ROLE"

// TestMain lets the test binary stand in for other cap processes.
func TestMain(m *testing.M) {
	role := os.Getenv(roleVariable)
	if role == "" {
		os.Exit(m.Run())
	}
	play := map[string]func(dir string) error{
		"racer": raceOnce, "looper": runForever, "server": serveForever, "holder": holdIntent,
		"reader": useReadOnly, "cramped": runOutOfSpace, "timer": timeRun,
	}[role]
	fmt.Println("ready")
	if err := play(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, role+":", err)
		os.Exit(1)
	}
}

type child struct {
	*exec.Cmd
	stdin io.Closer
	lines *bufio.Scanner
}

func start(t testing.TB, role, dir string) child {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), self, dir)
	cmd.Env, cmd.Stderr = append(os.Environ(), roleVariable+"="+role, "GORACE=atexit_sleep_ms=0"), os.Stderr
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	c := child{cmd, stdin, bufio.NewScanner(stdout)}
	c.line(t)
	return c
}

func (c child) line(t testing.TB) string {
	t.Helper()
	if !c.lines.Scan() {
		t.Fatalf("the child ended early: %v", c.Wait())
	}
	return c.lines.Text()
}

// kill returns the lines that had not been read.
func (c child) kill(t testing.TB) (lines []string) {
	t.Helper()
	must(t, c.Process.Kill())
	for c.lines.Scan() {
		lines = append(lines, c.lines.Text())
	}
	if err := c.Wait(); c.ProcessState.Exited() {
		t.Fatalf("the child ended before it was killed: %v", err)
	}
	return lines
}

func awaitParent() { _, _ = io.Copy(io.Discard, os.Stdin) }

func raceOnce(dir string) error {
	awaitParent()
	return runOnce(dir, receipts.NewID(), func() {})
}

func TestProcessesRaceOnANewFolder(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "new", "log")
	racers := make([]child, 64)
	for i := range racers {
		racers[i] = start(t, "racer", dir)
	}
	for _, racer := range racers {
		must(t, racer.stdin.Close())
	}
	for _, racer := range racers {
		must(t, racer.Wait())
	}
	l := open(t, dir)
	wantRecords(t, l, len(racers))
	entries, err := listAll(l, Query{})
	must(t, err)
	for _, entry := range entries {
		if entry.Receipt.State != receipts.Completed {
			t.Errorf("the intent of live run %s was recovered", entry.Receipt.ID)
		}
	}
}

func runForever(dir string) error {
	for {
		id := receipts.NewID()
		if err := runOnce(dir, id, func() { fmt.Println("launched", id) }); err != nil {
			return err
		}
		fmt.Println("acknowledged", id)
	}
}

func serveForever(dir string) error {
	l, err := Open(dir)
	if err != nil {
		return err
	}
	for l.KeepJournal(); ; {
		id := l.NewID()
		if err := l.Begin(interrupted(id)); err != nil {
			return err
		}
		fmt.Println("launched", id)
		if err := l.Append(completed(id)); err != nil {
			return err
		}
		fmt.Println("acknowledged", id)
	}
}

func TestKillsAtRandomMoments(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 9))
	for trial := range 6 {
		roles := []string{"looper", "server"}
		dir, reached := t.TempDir(), map[string]string{}
		for round := range 4 {
			victims := []child{start(t, roles[trial%2], dir), start(t, roles[trial/3], dir)}
			for _, victim := range victims {
				var lines []string
				// The first kills land while the log is being made; the rest, in use.
				if round > 0 {
					lines = append(lines, victim.line(t))
				}
				time.Sleep(time.Duration(random.IntN(6000)) * time.Microsecond)
				for _, line := range append(lines, victim.kill(t)...) {
					stage, id, _ := strings.Cut(line, " ")
					reached[id] = stage
				}
			}
		}
		l := open(t, dir)
		_, err := l.Recover()
		must(t, err)
		entries, err := listAll(l, Query{})
		must(t, err)
		wantRecords(t, l, len(entries))
		for _, entry := range entries {
			if r := entry.Receipt; reached[r.ID] == "acknowledged" && r.State != receipts.Completed {
				t.Errorf("acknowledged receipt %s is %s", r.ID, r.State)
			}
			delete(reached, entry.Receipt.ID)
		}
		if len(reached) > 0 {
			t.Errorf("launches with no receipt: %v", reached)
		}
	}
}

func holdIntent(dir string) error {
	id := receipts.NewID()
	return runOnce(dir, id, func() {
		fmt.Println(id)
		awaitParent()
	})
}

func TestRecoverTakesOnlyTheDead(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	doomed := start(t, "holder", dir)
	doomedID := doomed.line(t)
	suspended := start(t, "holder", dir)
	suspended.line(t)
	must(t, suspended.Process.Signal(syscall.SIGSTOP))
	l := open(t, dir)
	wantRecovered(t, l)

	doomed.kill(t)
	// A newcomer closes the dead process's intent before it takes a lock, which may be that one's.
	must(t, l.Begin(interrupted("newcomer")))
	if entry, err := l.Get(doomedID); err != nil || entry.Receipt.Reason != receipts.Interrupted {
		t.Errorf("the dead process's run: %+v, %v", entry, err)
	}
	wantRecovered(t, l)

	must(t, suspended.Process.Signal(syscall.SIGCONT))
	must(t, suspended.stdin.Close())
	must(t, suspended.Wait())
	wantRecords(t, l, 2)
}

func useReadOnly(dir string) error {
	if os.Getuid() == 0 { // permissions do not bind root
		if err := syscall.Setuid(65534); err != nil {
			return err
		}
	}
	l, err := Open(dir)
	if err != nil {
		fmt.Println(fault.From(err).Hint)
		return nil
	}
	_, recoverErr := l.Recover()
	entries, listErr := listAll(l, Query{})
	if fault.Is(listErr, fault.Unavailable) {
		fmt.Println(listErr)
		return l.Close()
	}
	report, verifyErr := l.Verify()
	fmt.Println(len(entries), report.Records, fault.From(l.Begin(interrupted("refused"))).Hint)
	return errors.Join(recoverErr, listErr, verifyErr, l.Close())
}

func TestReadOnlyFolder(t *testing.T) {
	t.Parallel()
	withWAL := closedLog(t, 2)
	must(t, runOnce(withWAL, "in-the-wal", func() {}))
	withJournal, _, _ := crashed(t)
	const hint = "make that folder and its files writable"
	for source, want := range map[string]string{
		t.TempDir(): hint, withWAL: "3 3 " + hint, closedLog(t, 2, "abandoned"): "2 2 " + hint,
		withJournal: "the newest receipts are still in",
	} {
		dir := copyLog(t, source)
		files, err := filepath.Glob(filepath.Join(dir, "ledger.*"))
		must(t, err)
		for _, path := range append(files, dir) {
			must(t, os.Chmod(path, 0o555))
		}
		must(t, os.Chmod(filepath.Dir(dir), 0o755))
		t.Cleanup(func() { must(t, os.Chmod(dir, 0o700)) })
		reader := start(t, "reader", dir)
		if got := reader.line(t); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		must(t, reader.Wait())
	}
}

// runOutOfSpace fails an Append part of the way through its write, and retries.
func runOutOfSpace(dir string) error {
	signal.Ignore(syscall.SIGXFSZ)
	l, err := Open(dir)
	if err != nil {
		return err
	}
	var roomy syscall.Rlimit
	if err := errors.Join(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &roomy), l.Begin(interrupted("big"))); err != nil {
		return err
	}
	r := completed("big")
	r.Error = strings.Repeat("x", 200<<10)
	if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 64 << 10, Max: roomy.Max}); err != nil {
		return err
	}
	fmt.Println(fault.From(l.Append(r)).Hint)
	return errors.Join(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &roomy), l.Append(r), l.Close())
}

func TestAppendCanBeRetriedWhenSpaceRunsOut(t *testing.T) {
	t.Parallel()
	dir := closedLog(t, 1)
	cramped := start(t, "cramped", dir)
	if hint := cramped.line(t); !strings.Contains(hint, "free space") {
		t.Errorf("the hint is %q", hint)
	}
	must(t, cramped.Wait())
	l := open(t, dir)
	wantRecovered(t, l)
	wantRecords(t, l, 2)
}

func wantRecovered(t *testing.T, l *Ledger, ids ...string) {
	t.Helper()
	recovered, err := l.Recover()
	must(t, err)
	var got []string
	for _, r := range recovered {
		got = append(got, r.ID)
		if r.State != receipts.Unknown || r.Reason != receipts.Interrupted {
			t.Errorf("%s was recovered as %s, %s", r.ID, r.State, r.Reason)
		}
	}
	if !slices.Equal(got, ids) {
		t.Fatalf("recovered %q, want %q", got, ids)
	}
}

// The next process to open the log reads all of a write-ahead log that is left long.
func TestTheWriteAfterALargeOneFoldsIt(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	l := open(t, dir)
	batch := make([]*receipts.Receipt, 1000)
	for i := range batch {
		batch[i] = interrupted(receipts.NewID())
	}
	must(t, l.AppendAll(batch))
	must(t, l.Append(interrupted("last")))
	if info, err := os.Stat(dir + "/ledger.db"); err != nil || info.Size() < 500*int64(len(batch)) {
		t.Errorf("the records are not in the database itself: %v", err)
	}
}
