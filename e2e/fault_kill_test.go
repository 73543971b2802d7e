//go:build e2e

package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/receipts"
)

var (
	faultKills = flag.Int("fault-kills", 60, "how many times to kill cap, at least")
	faultSeed  = flag.Uint64("fault-seed", 1, "the seed of the moments at which cap is killed")
)

var phases = []string{"download", "unpack", "launch", "run", "commit"}

// aim is what a kill is meant for, or what it hit.
type aim struct{ command, substrate, phase string }

// killer aims each kill by a sign that its phase has begun, and waits a random time
// more. What the kill hit is judged apart from that, by what the victim left.
type killer struct {
	*subject
	random *rand.Rand
	warm   map[string]marker
	hits   map[aim]int
	// found counts the kills that left something for the next cap to remove.
	found map[string]int
}

func TestKills(t *testing.T) {
	t.Parallel()
	asEachAccount(t, func(t *testing.T, account string) {
		t.Parallel()
		k := &killer{
			subject: newSubject(t, account), random: rand.New(rand.NewPCG(*faultSeed, uint64(len(account)))),
			warm: map[string]marker{}, hits: map[aim]int{}, found: map[string]int{},
		}
		k.warmUp()
		var aims []aim
		for _, command := range []string{"run", "serve"} {
			for _, substrate := range substrates {
				for _, phase := range phases {
					aims = append(aims, aim{command, substrate, phase})
				}
			}
		}
		for n := range *faultKills / 2 {
			k.kill(aims[n%len(aims)], true)
		}
		for _, a := range aims {
			for tries := 0; k.hits[a] == 0; tries++ {
				if tries == 50 {
					t.Fatalf("no kill hits %v", a)
				}
				k.kill(a, false)
			}
		}
		k.report(k.audit())
		k.cap(0, "store", "verify")
	})
}

func (k *killer) warmUp() {
	h := k.serve()
	for _, substrate := range substrates {
		k.warm[substrate] = k.publish(substrate)
		k.complete(k.warm[substrate])
		k.approve(h, k.request(k.warm[substrate], k.newCall()))
	}
	k.approve(h, k.ungranted(k.newCall()))
	check(k.t, h.server.Stop())
}

// ungranted is a call that a standby can take.
func (k *killer) ungranted(c *call) ops.ExecuteRequest {
	r := k.request(k.warm["oci"], c)
	r.Args, r.Grants = []string{"echo"}, authority.Grants{}
	return r
}

// victim is a cap that is making the call that a kill is aimed by.
type victim struct {
	*os.Process
	// crowd adds other callers, if it is a server.
	crowd func()
	// ended is closed when that call has returned, and reap waits for all else.
	ended chan struct{}
	reap  func()
}

func (k *killer) startVictim(a aim, m marker, c *call, ready func()) *victim {
	v := &victim{ended: make(chan struct{}), crowd: func() {}, reap: func() {}}
	var await func()
	if a.command == "run" {
		ready()
		process, wait := k.start(m, c)
		v.Process, await = process, func() { wait() }
	} else {
		h := k.serve()
		if a.substrate == "wasm" && a.phase == "unpack" {
			// A module is compiled only once it may run.
			k.approve(h, k.request(m, k.newCall()))
		}
		ready()
		var callers sync.WaitGroup
		process, err := os.FindProcess(h.server.PID)
		check(k.t, err)
		v.Process, await = process, func() { _ = k.send(h, k.request(m, c)) }
		v.reap = func() { callers.Wait(); _ = h.server.Stop() }
		v.crowd = sync.OnceFunc(func() {
			for _, substrate := range []string{"oci", "oci", "wasm", ""} {
				callers.Go(func() { k.keepCalling(h, substrate) })
			}
		})
	}
	go func() {
		defer close(v.ended)
		await()
	}()
	return v
}

func (k *killer) keepCalling(h *servedHome, substrate string) {
	for err := error(nil); err == nil; {
		c := k.newCall()
		r := k.ungranted(c)
		if substrate != "" {
			r = k.request(k.warm[substrate], c)
		}
		if err = k.send(h, r); err != nil && c.acknowledged != nil {
			k.t.Errorf("%s failed before the kill: %v", c.name, err)
		}
	}
}

// lockLog makes cap wait just before its next write to the log.
func (k *killer) lockLog() (unlock func()) { return k.lockFolder(k.path("log")) }

func waitsForLock(pid int) bool {
	locks, _ := os.ReadFile("/proc/locks")
	return regexp.MustCompile(fmt.Sprintf(`-> FLOCK +ADVISORY +WRITE %d `, pid)).Match(locks)
}

// unpacking counts a module's compilation as that.
func (k *killer) unpacking(m marker) bool {
	compiled := k.path("store/cache/wasm/" + m.blob.Encoded())
	return len(k.glob("store/tmp/*/root")) > 0 || exists(compiled) && !exists(compiled, "seal")
}

// kill takes no chances unless it may stray: it then strikes as soon as it can.
func (k *killer) kill(a aim, stray bool) {
	m, c := k.warm[a.substrate], k.newCall()
	cold := a.phase == "download" || a.phase == "unpack"
	if cold {
		m = k.publish(a.substrate)
	}
	// Squared, as most of what happens in a phase is close to its start.
	chance, stalled := k.random.Float64(), &stall{fraction: k.random.Float64()}
	delay := time.Duration(chance * chance * float64(6*time.Millisecond))
	release, unlock, atIntent := func() {}, func() {}, false
	v := k.startVictim(a, m, c, func() {
		switch a.phase {
		case "download":
			k.stall.Store(stalled)
		case "launch":
			unlock = k.lockLog()
		case "run", "commit":
			release = k.hold(c)
		}
	})
	await := func(sign func() bool) {
		k.await(fmt.Sprint(a), func() bool {
			select {
			case <-v.ended:
				return true
			default:
				return sign()
			}
		})
	}
	// Until then, only the call that is aimed at may be the one that waits.
	if a.phase == "launch" {
		await(func() bool { atIntent = waitsForLock(v.Pid); return atIntent })
	}
	v.crowd()
	switch a.phase {
	case "download":
		await(stalled.reached.Load)
	case "unpack":
		await(func() bool { return k.unpacking(m) })
	case "run":
		await(func() bool { return k.marksOf(c) == "s" })
		if family := k.family(); len(family) < 2 {
			k.t.Fatalf("a running guest cannot be seen: cap's processes are %v", family)
		}
	case "commit":
		await(func() bool { return k.marksOf(c) == "s" })
		unlock = k.lockLog()
		release()
		await(func() bool { return k.marksOf(c) == "se" && waitsForLock(v.Pid) })
	}
	if stray {
		unlock()
		nap(delay)
	}
	_ = v.Kill()
	unlock()
	k.stall.Store(nil)
	// A guest that is held would never end by itself.
	k.await("cap's processes to end", func() bool { return len(k.family()) == 0 })
	<-v.ended
	v.reap()

	k.collectMarks()
	a.phase = k.phaseHit(m, c, stalled.reached.Load(), atIntent)
	k.hits[a]++
	k.requireNextCapTidies(v.Pid)
	if cold {
		k.complete(m)
	}
	k.requireNoPartialFile()
}

func (k *killer) phaseHit(m marker, c *call, stalled, atIntent bool) string {
	switch {
	case c.acknowledged != nil:
		return "after"
	case c.marks == "se":
		return "commit"
	case c.marks == "s":
		return "run"
	case atIntent:
		return "launch"
	case k.unpacking(m):
		return "unpack"
	case stalled && !exists(k.path("store/blobs/sha256"), m.blob.Encoded()):
		return "download"
	}
	return "between"
}

// requireNextCapTidies makes a warm call, which has no need to write to the store.
func (k *killer) requireNextCapTidies(pid int) {
	k.found["partial files"] += min(1, len(k.partialFiles()))
	k.found["cgroups"] += min(1, len(cgroupsOf(pid)))
	k.complete(k.warm["oci"])
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	check(k.t, err)
	left := slices.Concat(k.partialFiles(), k.family())
	if !exists(fmt.Sprint("/proc/", pid)) { // or another has its number by now
		left = append(left, cgroupsOf(pid)...)
	}
	if len(left) > 0 || strings.Contains(string(mounts), k.dir) {
		k.t.Fatalf("after the next run, these are left: %q; and the mounts are\n%s", left, mounts)
	}
}

func (k *killer) report(logged map[string]receipts.Receipt) {
	byPhase, counts := map[string]int{}, map[string]int{}
	for a, hits := range k.hits {
		byPhase[a.phase] += hits
		counts["kills"] += hits
	}
	for name, c := range k.calls {
		counts["marked launches"] += min(1, len(c.marks))
		if c.acknowledged != nil {
			counts["acknowledged"]++
		}
		if logged[name].Reason == receipts.Interrupted {
			counts["recovered"]++
		}
	}
	k.t.Logf("hit: %v; %d receipts: %v; left for the next run: %v", byPhase, len(logged), counts, k.found)
	if k.found["partial files"] == 0 || counts["recovered"] == 0 {
		k.t.Error("no kill left anything to recover, so the checks of that prove nothing")
	}
}

// The first run in a home makes the log and its key, and tries out the sandbox.
func TestKillsOnFirstUse(t *testing.T) {
	t.Parallel()
	s, random := newSubject(t, ordinary), rand.New(rand.NewPCG(*faultSeed, 0))
	m := s.publish("oci")
	for n := range max(4, *faultKills/25) {
		check(t, os.RemoveAll(s.home))
		clear(s.calls)
		process, wait := s.start(m, s.newCall())
		sign := []string{s.path("log/*"), s.dir + "/tmp/*"}[n%2]
		s.await(sign, func() bool {
			found, _ := filepath.Glob(sign)
			marks, _ := filepath.Glob(s.dir + "/marks/*")
			return len(found)+len(marks) > 0
		})
		nap(time.Duration(random.IntN(1000)) * time.Microsecond)
		_ = process.Kill()
		wait()
		s.await("cap's processes to end", func() bool { return len(s.family()) == 0 })
		s.complete(m)
		s.requireNoPartialFile()
		s.audit()
	}
}
