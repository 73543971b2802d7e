package conformance

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/fault"
)

// repeatRules bind the sample again, in other ways.
func (s *binderSuite) repeatRules() []rule {
	const deterministic = "Leave times, random values and the order of maps out of the layers, the materials and the workload."
	return []rule{
		{"digest.stable", "The same bytes give the same binding, later and on another machine.", deterministic, s.checkStable},
		{"digest.exact", "A locator with a digest never binds to another.",
			"Refuse a locator whose digest is not that of the content, or that the binder cannot read.", s.checkExact},
		{"pins.offline", "Pins give the same binding again, with no network.",
			"Bind what the pins name from what is stored, before resolving anything.", s.checkOffline},
		{"pins.elsewhere", "Pins give the same binding on a machine that has stored nothing.",
			"Put all that is needed to fetch a material in its package URL, or in a source material.", s.checkElsewhere},
		{"bind.concurrent", "Binds at the same time do not disturb each other.",
			"Keep a request's state out of the binder, and out of files with fixed names.", s.checkConcurrent},
		{"bind.describe", "A binding that is only to be read has the same artifact.",
			"With describe set, resolve as usual, and leave out only what a run would need.", s.checkDescribe},
		{"mine.symbols", "A binder that lists symbols lists the sample's, with a path and a kind for each.",
			"Give each candidate the path that binds it, and one of the five kinds.", s.checkMine},
	}
}

// movedRules come late, as they change what the locator names.
func (s *binderSuite) movedRules() []rule {
	return []rule{
		{"digest.changes", "Other bytes give another digest.",
			"Hash the content that was fetched, and with refresh set, trust no remembered resolution.", s.checkChanges},
		{"pins.moved", "A pinned call runs the same artifact after its locator has moved.",
			"When there are pins, bind what they name, and do not resolve the locator.", s.checkPinsHold},
		{"stamp.moved", "A locator that can move is not cached for ever.",
			"Put what decides the resolution in Stamp.Key, and set Immutable only if that covers it all.", s.checkStamp},
	}
}

// same fails the check unless a binding would be approved as the sample's is.
func (s *binderSuite) same(v *verdict, what string, again bound) {
	first := s.sample(v)
	v.gave(what, again)
	for _, part := range []struct {
		name     string
		was, now any
	}{
		{"artifact", first.ImmutableArtifact, again.ImmutableArtifact}, {"materials", first.Materials, again.Materials},
		{"workload", first.Workload, again.Workload}, {"authority", first.Authority, again.Authority},
	} {
		was, now := encoded(part.was), encoded(part.now)
		from := 0
		for from < min(len(was), len(now)) && was[from] == now[from] {
			from++
		}
		from = max(0, from-60)
		v.require(was == now, "%s, there is a change in the %s: from %.160s to %.160s", what, part.name, was[from:], now[from:])
	}
}

func (s *binderSuite) with(change func(*binder.Request)) binder.Request {
	req := s.request()
	change(&req)
	return req
}

func (s *binderSuite) refreshed() binder.Request {
	return s.with(func(req *binder.Request) { req.Refresh = true })
}

func (s *binderSuite) pinned(v *verdict, offline bool) binder.Request {
	return s.with(func(req *binder.Request) { req.Pins, req.Offline = registry.Pins(s.sample(v).Binding), offline })
}

func (s *binderSuite) checkStable(v *verdict) {
	first := s.sample(v)
	again := s.bind(s.main, s.refreshed(), nil)
	s.same(v, "bound again", again)
	v.require(again.Binding != first.Binding, "it returned the same value twice, and a registry writes to each")
	// An archive's times are in whole seconds.
	time.Sleep(time.Until(first.at.Add(time.Second)))
	s.same(v, "bound later, in a new home", s.bind(s.fresh, s.request(), nil))
}

func (s *binderSuite) checkExact(v *verdict) {
	first, other := s.sample(v), digest.FromString(s.nonce)
	locator := strings.ReplaceAll(first.ImmutableArtifact, artifactOf(first.Binding).Encoded(), other.Encoded())
	ask := func(offline bool) bound {
		return v.asked(s.bind(s.main, s.with(func(req *binder.Request) { req.Locator, req.Offline = locator, offline }), nil))
	}
	b := ask(true)
	// A binder that ignores the digest would also say that it needs its source.
	if fault.Is(b.err, fault.Offline) {
		b = ask(false)
	}
	if b.err == nil && b.Binding != nil {
		v.settle(Failed, "%s was bound, to %s", locator, artifactOf(b.Binding))
	}
	v.typed(locator, b)
}

func (s *binderSuite) checkOffline(v *verdict) {
	s.same(v, "with pins and offline", s.bind(s.main, s.pinned(v, true), nil))
}

func (s *binderSuite) checkElsewhere(v *verdict) {
	s.same(v, "with pins, in a new home", s.bind(s.fresh, s.pinned(v, false), nil))
}

func (s *binderSuite) checkConcurrent(v *verdict) {
	s.sample(v)
	// Other requests go between the sample's, to show state that is shared.
	requests := []binder.Request{s.request(), s.missing(), s.request(), s.missing()}
	if s.Other != "" {
		requests[3] = s.other()
	}
	cold, answers := sync.OnceValues(s.fresh), make([]bound, len(requests))
	var running, arrived sync.WaitGroup
	arrived.Add(len(requests))
	together := make(chan struct{})
	for i, req := range requests {
		arrive := sync.OnceFunc(arrived.Done)
		running.Go(func() {
			defer arrive()
			// Each waits at its first use of the host, unless the binder makes them take turns.
			answers[i] = s.bind(cold, req, func(h *watchedHost) {
				h.before = sync.OnceFunc(func() {
					arrive()
					select {
					case <-together:
					case <-time.After(time.Second):
					}
				})
			})
		})
	}
	arrived.Wait()
	close(together)
	running.Wait()
	for _, i := range []int{0, 2} {
		s.same(v, "beside other binds", answers[i])
	}
	if alone := s.bind(cold, s.missing(), nil); alone.err != nil {
		v.require(answers[1].err != nil, "beside other binds, a locator that names nothing was bound")
	}
}

func (s *binderSuite) other() binder.Request {
	return binder.Request{Locator: binder.Normalize(s.Other), Runtime: s.Runtime, Describe: true}
}

func (s *binderSuite) described() bound {
	return s.bind(s.main, s.with(func(req *binder.Request) { req.Symbol, req.Describe = "", true }), nil)
}

func (s *binderSuite) checkDescribe(v *verdict) {
	want := s.sample(v).ImmutableArtifact
	got := v.gave("with describe set and no symbol", s.described()).ImmutableArtifact
	v.require(got == want, "it describes %s, and runs %s", got, want)
}

// mined is the binder's list of the sample's symbols.
type mined struct {
	candidates       []binder.Candidate
	undescribed, err error
}

func (s *binderSuite) mine() (m mined) {
	miner, mines := s.subject.(binder.Miner)
	if !mines {
		return mined{err: fault.New(fault.Unsupported, "it lists no symbols")}
	}
	b := s.described()
	if m.undescribed = b.problem(); m.undescribed == nil {
		m.candidates, m.err = within(s.ctx, s.Timeout, func(ctx context.Context) ([]binder.Candidate, error) { return miner.Mine(ctx, b.Binding, b.host) })
	}
	return m
}

func (s *binderSuite) checkMine(v *verdict) {
	s.sample(v)
	v.needs("the sample could not be described", s.mined().undescribed)
	candidates, err := s.mined().candidates, s.mined().err
	if fault.Is(err, fault.Unsupported) {
		v.settle(NotApplicable, "%v", err)
	}
	v.require(err == nil, "%v", err)
	s.leaks.look("the list of symbols", candidates)
	for _, c := range candidates {
		v.require(c.Path != "" && slices.Contains([]string{"function", "class", "method", "script", "export"}, c.Kind), "it lists %+v", c)
	}
	v.require(s.Symbol == "" || slices.ContainsFunc(candidates, func(c binder.Candidate) bool { return c.Path == s.Symbol || c.Symbol == s.Symbol }),
		"none of its %d candidates is %s", len(candidates), s.Symbol)
}

// move is the locator's one move, with its stamps on either side.
type move struct {
	before, after binder.Stamp
	err           error
}

func (s *binderSuite) move() (m move) {
	s.called()
	stamp := func() (stamp binder.Stamp) {
		if stamper, ok := s.subject.(binder.Stamper); ok {
			stamp, _ = stamper.Stamp(s.request()) // the call reports its error
		}
		return stamp
	}
	m.before = stamp()
	m.err = s.Move()
	m.after = stamp()
	return m
}

func (s *binderSuite) afterMove(v *verdict) move {
	if s.sample(v); s.Move == nil {
		s.lacks(v, "Move", "--move")
	}
	v.needs("the locator could not be moved", s.moved().err)
	return s.moved()
}

func (s *binderSuite) checkChanges(v *verdict) {
	was := artifactOf(s.sample(v).Binding)
	if s.Move == nil && s.Other == "" {
		s.lacks(v, "Other or Move", "--other or --move")
	}
	if s.Move != nil {
		s.afterMove(v)
		now := v.gave("after the move", s.bind(s.main, s.refreshed(), nil))
		v.require(artifactOf(now.Binding) != was, "after the move, the artifact is still %s", was)
	}
	if s.Other != "" {
		other := v.gave("the other locator", s.bind(s.main, s.other(), nil))
		v.require(artifactOf(other.Binding) != was, "%s is also %s", binder.Redact(s.Other), was)
	}
}

func (s *binderSuite) checkPinsHold(v *verdict) {
	s.afterMove(v)
	// The binder must have seen the new content, or a memory of the old would do for pins.
	if now := s.bind(s.main, s.refreshed(), nil); now.problem() != nil || now.ImmutableArtifact == s.sample(v).ImmutableArtifact {
		v.settle(NotRun, "the binder did not see the locator move")
	}
	target := s.pinned(v, false)
	if !s.HostOnly {
		s.same(v, "with pins, after the move", s.bind(s.main, target, nil))
	}
	target.Locked, target.Refresh = true, true
	before, after := s.completed(v), s.call(s.main, target)
	if s.HostOnly && fault.Is(after.err, fault.NotLocked) {
		v.settle(Passed, "the changed artifact is refused")
	}
	v.require(after.err == nil, "the pinned call: %v", after.err)
	v.require(after.output == before.output, "the call gave %.200q, and with its pins %.200q", before.output, after.output)
}

func (s *binderSuite) checkStamp(v *verdict) {
	if _, ok := s.subject.(binder.Stamper); !ok || s.launched {
		v.settle(NotApplicable, "it has no stamp of its own")
	}
	m := s.afterMove(v)
	v.require(!m.after.Immutable || m.after.Key != m.before.Key, "the stamp is immutable, and did not change with the move")
}
