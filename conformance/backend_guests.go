package conformance

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/capbroker/capbroker/conformance/internal/guest"
	"github.com/capbroker/capbroker/workload"
)

// guests are those that several checks look at. Each runs once.
type guests struct {
	// survey looks around, and sequel comes after it.
	survey, sequel         func() *visit
	hog, spinner, granted  func() *visit
	visits, listenerVisits atomic.Int32
	// listener is the address of the suite's own, on the host's loopback.
	listener string
	// survivors are the survey's processes that were there when Run returned.
	survivors int
	// privateRefused is set if the backend would not mount a private folder.
	privateRefused bool
}

func (s *backendSuite) planGuests() {
	s.survey, s.sequel = sync.OnceValue(s.runSurvey), sync.OnceValue(s.runSequel)
	s.hog, s.spinner, s.granted = sync.OnceValue(s.runHog), sync.OnceValue(s.runSpinner), sync.OnceValue(s.runGranted)
}

// The limits that guests are given, and how far they try to go.
const (
	scratchLimit = 4 << 20
	memoryLimit  = 96 << 20
	hogStep      = guest.Hog + "150994944" // half as much again, which swap would allow
	pidsLimit    = 32
	cpuLimit     = 0.05
	spinStep     = guest.Spin + "800"
	// surveyStatus is also what a shell shows for a process that was killed.
	surveyStatus = 137
)

// awkward is text that a shell, a template or Kubernetes would rewrite.
const awkward = "two  words, \"é\" 'x' $HOME $(GOMAXPROCS) $$ %s {{.}} \\ a=b\r\nnext"

const statusStep = guest.Read + "/proc/self/status"

func namespaceKinds() []string { return []string{"mnt", "pid", "net", "ipc", "uts"} }

func scratchFolders() []string { return []string{"/tmp", "/dev/shm", volume} }

// hostSecrets are what a container's engine may mount without being asked.
func hostSecrets() []string {
	return []string{"/var/run/secrets/kubernetes.io", "/var/run/docker.sock", "/run/docker.sock"}
}

// noise is every kind of byte, and more of them than a pipe holds.
func noise() []byte {
	data := make([]byte, 1<<20+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func (s *backendSuite) canary() string { return filepath.Join(s.folder, "canary") }

// in names this run's file in a guest's folder.
func (s *backendSuite) in(folder string) string { return folder + "/" + s.nonce }

func (s *backendSuite) runSurvey() *visit {
	if err := s.prepared(); err != nil {
		return &visit{unprepared: err}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return &visit{unprepared: err}
	}
	defer listener.Close()
	s.listener = listener.Addr().String()
	go greet(listener, s.nonce, &s.listenerVisits)
	// Unlike Go's own, this descriptor passes to any child that does not shed it.
	leaky, err := syscall.Open(os.DevNull, syscall.O_RDONLY, 0)
	if err != nil {
		return &visit{unprepared: err}
	}
	defer func() { _ = syscall.Close(leaky) }()

	steps := []string{
		guest.Descriptors, guest.Arguments, guest.Variables, guest.Stdin, guest.Warn + awkward, "",
		guest.Read + s.canary(), guest.Write + s.in("/bin"), guest.Write + s.in("/tmp"),
	}
	if !s.wasi() {
		steps = append(steps, s.linuxSurvey()...)
	}
	x := s.visit(append(steps, fmt.Sprint(guest.Exit, surveyStatus)), func(x *visit) error {
		x.job.Env = append(x.job.Env, "AWKWARD="+awkward, "EMPTY=")
		x.job.Stdin, x.job.Limits.ScratchBytes = bytes.NewReader(noise()), scratchLimit
		if !s.wasi() {
			x.job.Workload.Volumes, x.job.Workload.WorkDir, x.job.Workload.User = []string{volume}, "/bin", "root"
		}
		return errors.Join(os.WriteFile(s.canary(), []byte(s.nonce), 0o644), os.Chmod(s.canary(), 0o644))
	})
	s.survivors = x.processes()
	return x
}

func (s *backendSuite) linuxSurvey() []string {
	steps := []string{
		statusStep, guest.Read + "/proc/self/uid_map", guest.Read + "/proc/self/gid_map", guest.Read + bootID,
		guest.Dial + s.listener, guest.Routes, guest.Syscalls, guest.CPUs, guest.Folder, guest.Writable, guest.Read + volumeSeed,
	}
	for _, kind := range namespaceKinds() {
		steps = append(steps, guest.Link+"/proc/self/ns/"+kind)
	}
	for _, path := range hostSecrets() {
		steps = append(steps, guest.Exists+path)
	}
	for _, folder := range scratchFolders() {
		steps = append(steps, guest.Fill+s.in(folder)+".full")
		if step := guest.Write + s.in(folder); folder != "/tmp" {
			steps = append(steps, step)
		}
	}
	return append(steps, guest.Orphan)
}

// greet says a word to each connection, until the listener is closed.
func greet(listener net.Listener, word string, count *atomic.Int32) {
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		count.Add(1)
		_, _ = io.WriteString(conn, word)
		_ = conn.Close()
	}
}

// runSequel has the survey's workload, so a backend that reuses sandboxes would reuse
// that one. As a standby does, it gets its arguments and streams only in Admit.
func (s *backendSuite) runSequel() *visit {
	first := s.survey()
	steps := []string{guest.Arguments, guest.Stdin}
	for _, folder := range scratchFolders() {
		steps = append(steps, guest.Read+s.in(folder))
	}
	return s.visit(steps, func(x *visit) error {
		if !s.wasi() {
			x.job.Workload, x.job.Env, x.job.Limits = first.job.Workload, first.job.Env, first.job.Limits
		}
		late := x.job
		x.job.Argv, x.job.Stdout, x.job.Stderr = []string{guest.Name, x.greeting}, &x.stdout, nil
		x.job.Admit = func() error {
			x.job.Argv, x.job.Stdin, x.job.Stderr = late.Argv, bytes.NewReader([]byte(s.nonce)), late.Stderr
			return nil
		}
		return nil
	})
}

func (s *backendSuite) runHog() *visit {
	return s.visit([]string{hogStep}, func(x *visit) error {
		x.job.Limits.MemoryBytes, x.job.Limits.ScratchBytes = memoryLimit, scratchLimit
		return nil
	})
}

// runSpinner ends with a crash, to spare a guest.
func (s *backendSuite) runSpinner() *visit {
	if s.wasi() {
		return s.visit([]string{guest.Crash}, nil)
	}
	return s.visit([]string{spinStep, guest.Crash}, func(x *visit) error {
		x.job.Limits.CPUs = cpuLimit
		return nil
	})
}

// runCall returns the reply that the guest gives.
func (s *backendSuite) runCall() (x *visit, want string) {
	input, steps := fmt.Sprintf("[%q]", slices.Repeat([]byte("é0123456"), 30_000)), []string{guest.Reply}
	want = `{"value":` + input + `}`
	if s.wasi() {
		input, want, steps = "[40, 2]", `{"value":42}`, nil
	}
	return s.visit(steps, func(x *visit) error {
		x.job.Workload.Convention, x.job.Workload.Symbol = workload.Call, guest.Export
		x.job.Admit = func() error {
			x.job.Input, x.job.Reply = []byte(input), &x.reply
			return nil
		}
		return nil
	}), want
}
