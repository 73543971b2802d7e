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

func pair(fast, slow isolation.Backend) []Backend {
	return []Backend{{Name: "fast", Kind: workload.Linux, Backend: fast}, {Name: "slow", Kind: workload.Linux, Backend: slow}}
}

func registryOf(t *testing.T, chosen string, backends []Backend) *Registry {
	t.Helper()
	r, err := New(Config{Home: t.TempDir(), LocalUser: "me", Isolation: chosen, Backends: backends})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestABindersCodeRunsWhereTheSettingsSay(t *testing.T) {
	works := &probed{holds: []observe.ControlName{}}
	for chosen, want := range map[string]string{"slow": "slow", "auto": "fast", "wasi": "fast"} {
		if got, err := registryOf(t, chosen, pair(works, works)).backendFor(t.Context(), workload.Linux, ""); got.Name != want {
			t.Errorf("with --isolation %s it runs on %q (%v)", chosen, got.Name, err)
		}
	}
}

func TestABurstOfCallsSharesAFailedTrial(t *testing.T) {
	broken := &probed{}
	r := registryOf(t, "", pair(broken, &probed{holds: []observe.ControlName{}}))
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := r.backendFor(cancelled, workload.Linux, ""); !fault.Is(err, fault.Cancelled) || len(r.trials.latest) > 0 {
		t.Errorf("a cancelled call gave %v, and left %v", err, r.trials.latest)
	}
	broken.probes = 0
	for range 3 {
		if got, err := r.backendFor(t.Context(), workload.Linux, ""); got.Name != "slow" || broken.probes != 1 {
			t.Errorf("got %q after %d probes (%v)", got.Name, broken.probes, err)
		}
	}
}

func TestAutoTakesTheFirstBackendThatHoldsWhatIsRequired(t *testing.T) {
	home := t.TempDir()
	fast := &probed{holds: []observe.ControlName{observe.Network}}
	slow := &probed{holds: []observe.ControlName{observe.Network, observe.Memory}}
	// Each choice is a new process's.
	choose := func(name string, required ...observe.ControlName) string {
		r, err := New(Config{Home: home, LocalUser: "me", Backends: pair(fast, slow)})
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
