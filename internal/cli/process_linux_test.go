package cli_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/capbroker/capbroker/internal/imagetest"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/receipts"
)

// shell runs cap as a process, against an image of the test guest.
type shell struct {
	*testing.T
	registry    *imagetest.Registry
	home, image string
}

func newShell(t *testing.T) shell {
	t.Parallel()
	registry := imagetest.NewRegistry(t)
	return shell{t, registry, rig.TempDir(t), "oci:" + registry.Push(t, "guest:1", guestImage(t, "one"))}
}

func (s shell) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s shell) cap(args ...string) *exec.Cmd {
	command := exec.CommandContext(s.Context(), "cap", args...)
	command.Env = []string{"CAP_HOME=" + s.home, "HOME=" + s.home, "TERM=xterm", "GORACE=" + promptExit}
	return command
}

func (s shell) expectReceipts(want string) {
	s.Helper()
	out, err := s.cap("receipts", "list", "-o", "json").Output()
	s.must(err)
	var all []receipts.Receipt
	s.must(json.Unmarshal(out, &all))
	var got []string
	for _, r := range all {
		got = append(got, strings.TrimSpace(fmt.Sprint(r.State, " ", r.Reason)))
	}
	if strings.Join(got, ", ") != want {
		s.Errorf("the receipts are %q, want %q", got, want)
	}
	s.must(s.cap("receipts", "verify").Run())
}

// linger starts a guest that forks and ignores signals. The result counts its processes.
func (s shell) linger(flags ...string) (*exec.Cmd, func() int) {
	marker := fmt.Sprint("MARK=", s.home)
	command := s.cap(append(append([]string{"run", s.image, "--approve", "--env", marker}, flags...), "--", "guest", "linger")...)
	stdout, err := command.StdoutPipe()
	s.must(err)
	s.must(command.Start())
	_, err = bufio.NewReader(stdout).ReadString('\n')
	s.must(err)
	alive := func() (count int) {
		files, _ := filepath.Glob("/proc/[0-9]*/environ")
		for _, file := range files {
			if environ, _ := os.ReadFile(file); strings.Contains(string(environ), marker) {
				count++
			}
		}
		return count
	}
	s.eventually("the guest and its child run", func() bool { return alive() == 2 })
	return command, alive
}

func (s shell) eventually(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatal("it never happened that " + what)
		}
	}
}

func TestKilledBrokerTakesItsGuestAlong(t *testing.T) {
	s := newShell(t)
	command, alive := s.linger()
	s.expectReceipts("")
	s.must(command.Process.Kill())
	_ = command.Wait()
	s.eventually("the guest is gone", func() bool { return alive() == 0 })
	s.expectReceipts("failed interrupted")

	command, _ = s.linger("--mount", t.TempDir()+":/out:rw")
	s.must(command.Process.Kill())
	_ = command.Wait()
	s.expectReceipts("unknown interrupted, failed interrupted")
}

func TestDeadlineHoldsWhileTheBrokerIsStopped(t *testing.T) {
	s := newShell(t)
	command, alive := s.linger("--timeout", "3s")
	s.must(command.Process.Signal(syscall.SIGSTOP))
	s.eventually("the guest is gone", func() bool { return alive() == 0 })
	s.must(command.Process.Signal(syscall.SIGCONT))
	_ = command.Wait()
	s.expectReceipts("failed timeout")
}

func TestInterruptedRunIsCancelled(t *testing.T) {
	s := newShell(t)
	command, alive := s.linger()
	s.must(command.Process.Signal(syscall.SIGINT))
	_ = command.Wait()
	if status := command.ProcessState.ExitCode(); status != 130 || alive() != 0 {
		t.Errorf("status %d, with %d processes left", status, alive())
	}
	s.expectReceipts("cancelled interrupted")
}

func TestReaderThatClosesEarly(t *testing.T) {
	s := newShell(t)
	command := s.cap("run", s.image, "--approve", "--", "guest", "flood", "1000000000000")
	stdout, err := command.StdoutPipe()
	s.must(err)
	s.must(command.Start())
	_, err = io.ReadFull(stdout, make([]byte, 10))
	s.must(err)
	s.must(stdout.Close())
	_ = command.Wait()
	s.expectReceipts("failed exit_status")
}

// readUntil returns what a terminal showed, up to some text.
func (s shell) readUntil(terminal *bufio.Reader, text string) string {
	s.Helper()
	var shown strings.Builder
	for !strings.HasSuffix(shown.String(), text) {
		b, err := terminal.ReadByte()
		if err != nil {
			s.Fatalf("no %q in %q", text, shown.String())
		}
		shown.WriteByte(b)
	}
	return shown.String()
}

func TestPromptOnATerminal(t *testing.T) {
	s := newShell(t)
	dir := t.TempDir()
	for _, answer := range []string{"\n", "Y\n"} {
		command := s.cap("run", s.image, "--mount", dir+":/out:rw", "--", "guest", "echo", "it", "ran")
		terminal, err := pty.Start(command)
		s.must(err)
		screen := bufio.NewReader(terminal)
		question := s.readUntil(screen, "[y/N] ")
		for _, fact := range []string{"guest@sha256:", "custom:external.opaque-effects", "read and write " + dir, "guest echo it ran"} {
			if !strings.Contains(question, fact) {
				t.Errorf("the prompt lacks %q:\n%s", fact, question)
			}
		}
		_, err = terminal.WriteString(answer)
		s.must(err)
		s.readUntil(screen, "receipt ")
		_ = command.Wait()
		s.must(terminal.Close())
	}
	s.expectReceipts("completed, rejected approval_required")
}

// stalled holds back a large response's body.
type stalled struct {
	http.ResponseWriter
	resumed context.Context
}

func (w stalled) Write(p []byte) (int, error) {
	if len(p) > 1<<20 {
		w.ResponseWriter.(http.Flusher).Flush()
		<-w.resumed.Done()
	}
	return w.ResponseWriter.Write(p)
}

func TestLongDownloadShowsProgress(t *testing.T) {
	s := newShell(t)
	resumed, resume := context.WithCancel(t.Context())
	defer resume()
	s.registry.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(stalled{w, resumed}, r)
	})
	command := s.cap("run", s.image, "--approve")
	terminal, err := pty.StartWithSize(command, &pty.Winsize{Rows: 24, Cols: 100})
	s.must(err)
	defer terminal.Close()
	screen := bufio.NewReader(terminal)
	s.readUntil(screen, "MiB")
	resume()
	s.readUntil(screen, "one")
	s.must(command.Wait())
}
