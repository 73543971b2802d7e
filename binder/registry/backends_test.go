package registry

import (
	"context"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/workload"
)

// probed holds some controls, or is broken if it holds none.
type probed struct {
	isolation.Backend
	holds     []observe.ControlName
	situation string
	probes    int
}

func (p *probed) Situation() string { return p.situation }

func (p *probed) Probe(context.Context) (observe.Controls, error) {
	if p.probes++; p.holds == nil {
		return nil, fault.New(fault.Backend, "it is broken").WithHint("mend it")
	}
	controls := observe.Controls{}
	for _, name := range p.holds {
		controls[name] = observe.Control{Enforced: true}
	}
	return controls, nil
}

func TestAutoTakesTheFirstBackendThatHoldsWhatIsRequired(t *testing.T) {
	home := t.TempDir()
	fast := &probed{holds: []observe.ControlName{observe.Network}}
	slow := &probed{holds: []observe.ControlName{observe.Network, observe.Memory}}
	// Each choice is a new process's.
	choose := func(name string, required ...observe.ControlName) string {
		r, err := New(Config{Home: home, LocalUser: "me", Backends: []Backend{{"fast", workload.Linux, fast}, {"slow", workload.Linux, slow}}})
		if err != nil {
			t.Fatal(err)
		}
		backend, err := r.backendFor(t.Context(), workload.Linux, name, required...)
		if err != nil {
			return err.Error() + " / " + fault.From(err).Hint
		}
		return backend.Name
	}
	expect := func(got, want string) {
		t.Helper()
		if !strings.HasSuffix(got, want) {
			t.Errorf("got %q, not %q", got, want)
		}
	}
	expect(choose(""), "fast")
	expect(choose("auto"), "fast")
	if fast.probes != 1 || slow.probes != 0 {
		t.Errorf("two choices took %d and %d probes", fast.probes, slow.probes)
	}
	expect(choose("", observe.Memory), "slow")
	expect(choose("", observe.CPU), "fast")
	expect(choose("fast", observe.Memory), "fast")
	expect(choose("other"), "--isolation takes auto or fast or slow for this artifact")

	fast.holds, fast.situation = nil, "blocked"
	expect(choose(""), "slow")
	slow.holds, slow.situation = nil, "stopped"
	expect(choose(""), "(fast: it is broken; slow: it is broken) / for fast, mend it; or for slow, mend it")
}
