//go:build e2e

package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/receipts"
)

// newSubjectOnSmallDisk has its home on a tmpfs, in a mount namespace that ends with the test.
func newSubjectOnSmallDisk(t *testing.T, account string) *subject {
	s := newSubject(t, account)
	expect(t, 0, s.command("mkdir", s.home))
	keeper := exec.Command("unshare", "--mount", "sh", "-ec",
		`mount -t tmpfs -o "size=400m,mode=700,uid=$(id -u "$1")" cap-test "$0"; echo; exec cat`, s.home, account)
	stdin, err := keeper.StdinPipe()
	check(t, err)
	stdout, err := keeper.StdoutPipe()
	check(t, err)
	check(t, keeper.Start())
	t.Cleanup(func() { check(t, errors.Join(stdin.Close(), keeper.Wait())) })
	_, err = bufio.NewReader(stdout).ReadByte()
	check(t, err)
	s.wrap = []string{"nsenter", "--mount", "--target", fmt.Sprint(keeper.Process.Pid)}
	s.view = fmt.Sprintf("/proc/%d/root", keeper.Process.Pid)
	return s
}

func (s *subject) inside(argv ...string) {
	tool(s.t, s.wrap[0], slices.Concat(s.wrap[1:], argv)...)
}

// fill leaves the disk with this much room, by shrinking it.
func (s *subject) fill(room int64) (empty func()) {
	var disk unix.Statfs_t
	check(s.t, unix.Statfs(s.path(""), &disk))
	resize := func(bytes int64) { s.inside("mount", "-o", fmt.Sprint("remount,size=", bytes), s.home) }
	resize(int64(disk.Blocks-disk.Bfree)*disk.Bsize + room)
	return func() { resize(int64(disk.Blocks) * disk.Bsize) }
}

// foldLog takes away the spare room in the write-ahead log, so that the next write needs new.
func (s *subject) foldLog() {
	s.inside("sqlite3", "-cmd", ".timeout 60000", s.home+"/log/ledger.db", ".filectrl persist_wal 1", "PRAGMA wal_checkpoint(TRUNCATE)")
}

func (s *subject) requireOutOfSpace(d document) {
	s.t.Helper()
	if d.State == "completed" || !strings.Contains(d.Error.Hint, "free space") && !strings.Contains(d.Error.Hint, "make room") {
		s.t.Errorf("on a full disk the run is %q: %+v", d.State, d.Error)
	}
	s.requireNoPartialFile()
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	s := newSubjectOnSmallDisk(t, ordinary)
	for _, substrate := range substrates {
		warm := s.publish(substrate)
		// The first time, there is no log yet either.
		empty := s.fill(4096)
		d, _ := s.try(warm)
		s.requireOutOfSpace(d)
		empty()
		s.complete(warm)

		s.runOutWhileBinding(substrate)
		s.runOutAtLaunch(warm)
		s.runOutAtCommit(warm)
		s.complete(warm)
	}
	s.fill(0)
	s.audit()
	s.cap(0, "store", "verify")
	s.cap(0, "store", "gc", "--budget", "0")
	s.complete(s.publish("oci"))
}

// runOutWhileBinding gives new content more and more room, until it fits.
func (s *subject) runOutWhileBinding(substrate string) {
	failed := map[string]bool{}
	for room := int64(128 << 10); ; room += 384 << 10 {
		m := s.publish(substrate)
		empty := s.fill(room)
		d, _ := s.try(m)
		empty()
		if d.State == "completed" {
			break
		}
		if s.requireOutOfSpace(d); s.t.Failed() || room > 16<<20 {
			s.t.Fatalf("%s failed with %d bytes of room", m.locator, room)
		}
		stored := exists(s.path("store/blobs/sha256"), m.blob.Encoded())
		failed["download"] = failed["download"] || !stored
		failed["unpack"] = failed["unpack"] || stored && strings.Contains(d.Error.Message, "store's disk")
		s.complete(m)
	}
	// A module is compiled in memory if it has to be.
	if !failed["download"] || !failed["unpack"] && substrate != "wasm" {
		s.t.Errorf("for %s, the disk ran out only in %v", substrate, failed)
	}
}

func (s *subject) runOutAtLaunch(m marker) {
	s.foldLog()
	defer s.fill(0)()
	d, c := s.try(m)
	s.requireOutOfSpace(d)
	equal(s.t, "the marks of a guest whose intent is not recorded", s.marksOf(c), "")
}

// fillDuring fills the disk while a call's guest runs.
func (s *subject) fillDuring(c *call, release func()) (empty func()) {
	defer release()
	s.await("the guest", func() bool { return s.marksOf(c) == "s" })
	s.foldLog()
	return s.fill(0)
}

func (s *subject) runOutAtCommit(m marker) {
	c := s.newCall()
	release := s.hold(c)
	_, wait := s.start(m, c, "--idempotency-key", c.name)
	defer s.fillDuring(c, release)()
	s.requireOutOfSpace(wait())
	_, wait = s.start(m, c, "--idempotency-key", c.name)
	s.requireOutOfSpace(wait())
	// The run cannot be closed yet, which must not keep anyone from reading the log.
	s.cap(0, "receipts", "list")
	s.cap(0, "receipts", "verify")
}

func TestFullDiskUnderAServer(t *testing.T) {
	t.Parallel()
	s := newSubjectOnSmallDisk(t, root)
	m, h := s.publish("oci"), s.serve()
	defer func() { check(t, h.server.Stop()) }()
	s.approve(h, s.request(m, s.newCall()))

	cut, failure := s.newCall(), make(chan error, 1)
	release := s.hold(cut)
	go func() { failure <- s.send(h, s.request(m, cut)) }()
	empty := s.fillDuring(cut, release)
	if <-failure == nil {
		t.Error("a call was acknowledged on a full disk")
	}
	empty()
	check(t, s.send(h, s.request(m, s.newCall())))
	equal(t, "the state of the call that met it", s.audit()[cut.name].State, receipts.Unknown)
}

func TestReadOnlyHome(t *testing.T) {
	t.Parallel()
	for _, way := range [][2][]string{
		{{"mount", "-o", "remount,ro"}, {"mount", "-o", "remount,rw"}},
		{{"chmod", "-R", "u-w"}, {"chmod", "-R", "u+w"}},
	} {
		t.Run(way[0][0], func(t *testing.T) {
			s := newSubjectOnSmallDisk(t, ordinary)
			warm, cut := s.publish("wasm"), s.newCall()
			s.complete(warm)
			s.hold(cut)
			process, wait := s.start(warm, cut)
			s.await("the guest", func() bool { return s.marksOf(cut) == "s" })
			check(t, process.Kill())
			wait()
			s.await("cap's processes to end", func() bool { return len(s.family()) == 0 })

			s.inside(append(way[0], s.home)...)
			for _, m := range []marker{warm, s.publish("wasm"), s.publish("oci")} {
				d, c := s.try(m)
				contains(t, "the hint for "+d.Error.Message, d.Error.Hint, "set CAP_HOME")
				equal(t, "the marks of a guest that can have no receipt", s.marksOf(c), "")
			}
			s.cap(0, "receipts", "verify")
			contains(t, "the log", s.cap(0, "receipts", "list"), "completed")
			s.cap(0, "store", "verify")

			s.inside(append(way[1], s.home)...)
			s.complete(warm)
			s.audit()
		})
	}
}

func TestManyProcessesOnANewHome(t *testing.T) {
	t.Parallel()
	s := newSubject(t, ordinary)
	var markers []marker
	for _, substrate := range substrates {
		markers = append(markers, s.publish(substrate))
	}
	// Each waits on this lock, so that they set out together.
	gate := s.dir + "/tmp"
	open := s.lockFolder(gate)
	s.wrap = []string{"sh", "-c", `flock --shared "$0" true && exec "$@"`, gate}
	var waits []func() document
	for n := range 64 {
		_, wait := s.start(markers[n%len(markers)], s.newCall())
		waits = append(waits, wait)
	}
	open()
	for _, wait := range waits {
		if d := wait(); d.State != "completed" {
			t.Errorf("a run is %q: %+v", d.State, d.Error)
		}
	}
	equal(t, "the number of receipts", len(s.audit()), len(waits))
	s.requireNoPartialFile()
	s.cap(0, "store", "verify")
}
