package conformance

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
)

// failureRules give the binder what it cannot bind. A binder that fails at everything
// passes none of them, as each first needs the sample.
func (s *binderSuite) failureRules() []rule {
	return []rule{
		{"errors.unknown", "A locator that names nothing is a typed error.",
			"Return not_found, or usage if it is malformed. Never bind something near it.", s.checkUnknown},
		{"errors.malformed", "A malformed locator is a typed error.",
			"Check the locator before using it, and return usage.", s.checkMalformed},
		{"errors.store", "When the store fails, binding fails.",
			"Return the error of each put.", s.checkFullStore},
		{"bind.cancel", "A cancelled bind ends, with that error or a whole binding.",
			"Pass the request's context to all that waits, and return its error.", s.checkCancelled},
	}
}

// typed fails the check unless the answer is an error that a program can act on.
func (v *verdict) typed(locator string, b bound, codes ...fault.Code) {
	v.require(v.asked(b).err != nil, "%.80q gave no error", locator)
	failure := fault.From(b.err)
	named := failure.Code != fault.Internal && failure.Code != fault.InvalidBinding
	v.require(named && (codes == nil || slices.Contains(codes, failure.Code)), "%.80q gave the code %s: %.400s", locator, failure.Code, failure.Message)
	v.require(strings.TrimSpace(failure.Message) != "", "%.80q gave an error with no message", locator)
}

func (s *binderSuite) missing() binder.Request {
	return s.with(func(req *binder.Request) {
		if req.Locator = binder.Normalize(s.Missing); s.Missing == "" {
			req.Locator, req.Offline = s.subject.Info().Scheme+":absent-"+strings.ToLower(s.nonce), true
		}
	})
}

func (s *binderSuite) checkUnknown(v *verdict) {
	s.sample(v)
	req := s.missing()
	// A registry may hide whether a name exists behind a request to log in.
	codes := []fault.Code{fault.NotFound, fault.NoSuchSymbol, fault.UnknownLocator, fault.Usage, fault.Unauthorized}
	if req.Offline {
		codes = append(codes, fault.Offline)
	}
	v.typed(req.Locator, s.bind(s.main, req, nil), codes...)
}

func (s *binderSuite) checkMalformed(v *verdict) {
	s.sample(v)
	for _, rest := range []string{"@", "a\x00b", "\"é\n%zz ${x}", strings.Repeat("long", 20_000)} {
		locator := s.subject.Info().Scheme + ":" + rest
		v.typed(locator, s.bind(s.main, s.with(func(req *binder.Request) { req.Locator, req.Offline = locator, true }), nil))
	}
}

func (s *binderSuite) checkFullStore(v *verdict) {
	s.sample(v)
	b := v.asked(s.bind(s.main, s.refreshed(), func(h *watchedHost) { h.full = errors.New("no space left on device") }))
	v.require(!errors.Is(b.err, errHung) && !errors.Is(b.err, errPanicked), "%v", b.err)
	if !b.host.refusedPut.Load() {
		v.settle(NotApplicable, "it stored nothing itself")
	}
	v.require(b.err != nil && b.Binding == nil, "it gave a binding, though nothing could be stored")
}

func (s *binderSuite) checkCancelled(v *verdict) {
	s.sample(v)
	for _, midway := range []bool{false, true} {
		b := v.asked(s.bind(s.main, s.refreshed(), func(h *watchedHost) {
			h.before = sync.OnceFunc(func() {
				h.cancel()
				h.cancelled.Store(true)
			})
			if !midway {
				h.before()
			}
		}))
		v.require(!b.host.detached.Load(), "it gave the host a context that outlives the request's")
		if !errors.Is(b.err, context.Canceled) && !fault.Is(b.err, fault.Cancelled) {
			s.same(v, "when cancelled", b)
		}
	}
	s.same(v, "after a cancelled bind", s.bind(s.main, s.request(), nil))
}
