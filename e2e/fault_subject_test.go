//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/client"
	"github.com/capbroker/capbroker/e2e/lab"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/filelock"
	"github.com/capbroker/capbroker/internal/policy"
	"github.com/capbroker/capbroker/receipts"
)

// subject is a home that faults are thrown at, with what is known of each call made in it.
type subject struct {
	*user
	*source
	t *testing.T
	// wrap comes before every command, and view before a path of the home, as the test sees it.
	wrap []string
	view string
	// brand is a limit that every process descended from cap inherits, and that binds none.
	brand string
	token string

	mu    sync.Mutex
	calls map[string]*call
}

// call is what its caller and its guest can tell of it, without the log.
type call struct {
	name string
	// marks has an "s" for each start of its guest, and an "e" for each end.
	marks        string
	acknowledged *receipts.Receipt
}

func newSubject(t *testing.T, account string) *subject {
	s := &subject{t: t, source: newSource(t), calls: map[string]*call{}, brand: fmt.Sprint(1e15 + rand.Int64N(1e15))}
	s.user = newUser(t, account, "CAP_INDEX_URL="+s.url("/simple/"))
	s.env = append(s.env, "TMPDIR="+s.dir+"/tmp", "DOCKER_HOST=unix://"+s.dir+"/absent.sock")
	expect(t, 0, s.command("mkdir", "marks", "tmp"))
	return s
}

func (s *subject) capCommand(args ...string) *exec.Cmd {
	as := s.command(slices.Concat([]string{"prlimit", "--rttime=" + s.brand + ":", capPath}, args)...)
	argv := slices.Concat(s.wrap, as.Args)
	cmd := exec.CommandContext(s.t.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = as.Dir, as.Env
	return cmd
}

func (s *subject) cap(status int, args ...string) string {
	s.t.Helper()
	return expect(s.t, status, s.capCommand(args...))
}

func (s *subject) path(name string) string { return filepath.Join(s.view, s.home, name) }

func (s *subject) glob(pattern string) []string {
	found, err := filepath.Glob(s.path(pattern))
	check(s.t, err)
	return found
}

func (s *subject) newCall() *call {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &call{name: fmt.Sprint("call-", len(s.calls))}
	s.calls[c.name] = c
	return c
}

func (s *subject) callOf(r ops.ExecuteRequest) *call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[r.RunID]
}

func (s *subject) marksOf(c *call) string {
	marks, _ := os.ReadFile(filepath.Join(s.dir, "marks", c.name))
	return string(marks)
}

// hold keeps a call's guest from ending.
func (s *subject) hold(c *call) (release func()) {
	path := filepath.Join(s.dir, "marks", c.name+".hold")
	check(s.t, os.WriteFile(path, nil, 0o644))
	return func() { _ = os.Remove(path) }
}

// collectMarks is for when no guest runs.
func (s *subject) collectMarks() {
	paths, _ := filepath.Glob(s.dir + "/marks/*")
	for _, path := range paths {
		if c := s.calls[filepath.Base(path)]; c != nil {
			c.marks += s.marksOf(c)
		}
		check(s.t, os.Remove(path))
	}
}

// start begins a cap run. What it had printed by its end, if whole, is its acknowledgement.
func (s *subject) start(m marker, c *call, flags ...string) (process *os.Process, wait func() document) {
	cmd := s.capCommand(slices.Concat([]string{"run", m.locator, "--output", "json", "--approve", "--mount", s.dir + "/marks:/marks:rw", "--run-id", c.name},
		flags, []string{"--"}, m.args, []string{c.name})...)
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	check(s.t, cmd.Start())
	return cmd.Process, func() (d document) {
		_ = cmd.Wait()
		if json.Unmarshal(stdout.Bytes(), &d) != nil {
			d.Error.Message = fmt.Sprintf("%v: %.2000s", cmd.ProcessState, &stderr)
		} else if d.Receipt.ID != "" {
			c.acknowledged = &d.Receipt
		}
		return d
	}
}

func (s *subject) try(m marker, flags ...string) (document, *call) {
	c := s.newCall()
	_, wait := s.start(m, c, flags...)
	return wait(), c
}

func (s *subject) complete(m marker, flags ...string) document {
	s.t.Helper()
	d, c := s.try(m, flags...)
	if d.State != "completed" || s.marksOf(c) != "se" {
		s.t.Fatalf("%s is %q, with the marks %q: %+v", m.locator, d.State, s.marksOf(c), d.Error)
	}
	return d
}

// serve starts a server, at which the agent "bot" may bind the markers and mount their folder.
func (s *subject) serve() *servedHome {
	if s.token == "" {
		s.token = strings.TrimSpace(s.cap(0, "tokens", "create", "bot", "--role", "agent"))
		rules := policy.Default + fmt.Sprintf(s.program("bot.cedar"), s.registry.Host+"/marker", s.url("/marker.wasm"), s.dir+"/marks")
		check(s.t, os.WriteFile(s.path(policy.FileName), []byte(rules), 0o644))
	}
	server, err := lab.StartServer(s.capCommand("serve"))
	check(s.t, err)
	return &servedHome{user: s.user, server: server, bot: &client.Client{URL: server.URL, Token: s.token}}
}

func (s *subject) request(m marker, c *call) (r ops.ExecuteRequest) {
	r.Locator, r.Args, r.RunID = m.locator, append(slices.Clone(m.args), c.name), c.name
	r.Grants.Mounts = []authority.Mount{{Host: s.dir + "/marks", Guest: "/marks", Writable: true}}
	return r
}

func (s *subject) send(h *servedHome, r ops.ExecuteRequest) error {
	result, err := h.bot.Execute(s.t.Context(), r)
	if result != nil {
		s.callOf(r).acknowledged = result.Receipt
	}
	return err
}

// approve lets the agent make every call that is like this one.
func (s *subject) approve(h *servedHome, r ops.ExecuteRequest) {
	s.t.Helper()
	if err := s.send(h, r); !fault.Is(err, fault.ApprovalRequired) {
		s.t.Fatalf("got %v, want a refusal", err)
	}
	s.cap(0, "approve", s.callOf(r).acknowledged.ID, "--standing", "2h")
}

func (s *subject) lockFolder(path string) (unlock func()) {
	folder, err := os.Open(path)
	check(s.t, err)
	check(s.t, filelock.Take(folder, filelock.Exclusive))
	return sync.OnceFunc(func() { filelock.Release(folder) })
}

// await fails only when something is stuck: its patience is no measure of speed.
func (s *subject) await(what string, happened func() bool) {
	s.t.Helper()
	for began := time.Now(); !happened(); nap(500*time.Microsecond + time.Since(began)/50) {
		if time.Since(began) > 90*time.Second {
			s.t.Fatal("gave up waiting for " + what)
		}
	}
}

// nap is finer than time.Sleep, which rounds up to milliseconds.
func nap(d time.Duration) { _ = unix.Nanosleep(new(unix.NsecToTimespec(d.Nanoseconds())), nil) }

// family lists the live processes that are, or descend from, a cap of this subject's.
func (s *subject) family() (pids []string) {
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		if limits, _ := os.ReadFile(folder + "/limits"); bytes.Contains(limits, []byte(s.brand)) {
			// A leader is a zombie from its own exit, while its other threads may go on.
			if status, _ := os.ReadFile(folder + "/status"); !bytes.Contains(status, []byte("(zombie)")) || !bytes.Contains(status, []byte("Threads:\t1\n")) {
				pids = append(pids, filepath.Base(folder))
			}
		}
	}
	return pids
}

var suiteBegan = time.Now()

// cgroupsOf passes over those that an earlier process with this pid left, perhaps under another parent.
func cgroupsOf(pid int) (found []string) {
	_ = filepath.WalkDir("/sys/fs/cgroup", func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && strings.HasPrefix(entry.Name(), fmt.Sprintf("cap-%d-", pid)) {
			if info, err := entry.Info(); err == nil && info.ModTime().After(suiteBegan.Add(-time.Second)) {
				found = append(found, path)
			}
		}
		return nil
	})
	return found
}

func (s *subject) partialFiles() []string {
	temporary, _ := filepath.Glob(s.dir + "/tmp/*")
	return slices.Concat(temporary, s.glob("store/tmp/*"), s.glob("log/*.new*"))
}

func (s *subject) requireNoPartialFile() {
	s.t.Helper()
	if left := slices.Concat(s.partialFiles(), s.glob("store/cache/wasm/*/code/*/*.tmp")); len(left) > 0 {
		s.t.Fatalf("these are left: %q", left)
	}
}

// audit holds the log to what callers and guests saw, and returns each call's receipt.
func (s *subject) audit() map[string]receipts.Receipt {
	s.t.Helper()
	s.collectMarks()
	logged := map[string]receipts.Receipt{}
	for line := range strings.Lines(s.cap(0, "receipts", "list", "--limit", "0", "--output", "ndjson", "--fields", "id,runId,state,reason")) {
		r := decode[receipts.Receipt](s.t, line)
		if _, twice := logged[r.RunID]; twice {
			s.t.Errorf("%s has two receipts", r.RunID)
		}
		logged[r.RunID] = r
	}
	for name, c := range s.calls {
		r, recorded := logged[name]
		switch told := c.acknowledged; {
		case !slices.Contains([]string{"", "s", "se"}, c.marks):
			s.t.Errorf("%s was launched more than once: its marks are %q", name, c.marks)
		case told != nil && (told.ID != r.ID || told.State != r.State):
			s.t.Errorf("%s was acknowledged as %s, %s, but the log has %q, %q", name, told.ID, told.State, r.ID, r.State)
		case c.marks != "" && !recorded:
			s.t.Errorf("%s was launched, and has no receipt", name)
		case c.marks == "s" && r.State != receipts.Unknown:
			s.t.Errorf("%s was cut short, and is recorded as %s", name, r.State)
		}
	}
	s.cap(0, "receipts", "verify")
	return logged
}
