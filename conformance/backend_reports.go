package conformance

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/observe"
)

func (s *backendSuite) reportRules() []rule {
	return []rule{
		{"report.limits", "A result gives each enforced limit, and none above the job's.",
			"Set Control.Limit to what was applied: bytes, processes, CPUs or milliseconds.", s.checkLimits},
		{"report.required", "A limit that the caller set is enforced, or the job is refused.",
			"Before Admit, refuse a job whose Required names a limit that will not be enforced.", s.checkRequired},
		{"report.probe", "Probe reports the controls that a run gets.",
			"Make Probe build a real sandbox the way Run does.", s.checkProbe},
		{"report.usage", "A result's usage agrees with what the guest measured.",
			"Measure the whole sandbox, and leave at zero a figure that cannot be measured.", s.checkUsage},
	}
}

func (s *backendSuite) checkLimits(v *verdict) {
	x := v.ran(s.survey())
	limits := x.job.Limits
	for name, asked := range map[observe.ControlName]float64{
		observe.Memory: float64(limits.MemoryBytes), observe.Pids: float64(limits.Pids), observe.CPU: limits.CPUs,
		observe.Scratch: float64(limits.ScratchBytes), observe.Deadline: float64(limits.TimeoutMillis),
	} {
		claim, noSpace := x.Controls[name], s.wasi() && name == observe.Scratch
		v.require(!claim.Enforced || claim.Limit <= asked && (claim.Limit > 0 || noSpace), "the job's %s limit is %v, and the result says %v", name, asked, claim.Limit)
	}
}

func (s *backendSuite) checkRequired(v *verdict) {
	for _, source := range []*visit{v.ran(s.survey()), v.ran(s.spinner())} {
		for _, name := range []observe.ControlName{observe.Memory, observe.Pids, observe.CPU} {
			if source.Controls[name].Enforced {
				continue
			}
			x := v.tried(s.visit(nil, func(x *visit) error {
				x.job.Limits, x.job.Required = source.job.Limits, []observe.ControlName{name}
				return nil
			}))
			v.require(x.Controls[name].Enforced || refusal(x), "a job that requires the %s limit, which is not enforced, had %s", name, x.ending())
		}
	}
}

// refusal reports whether the backend turned the job down on purpose, with no code run.
func refusal(x *visit) bool {
	return !x.started() && (fault.Is(x.err, fault.Unsupported) || fault.Is(x.err, fault.Backend) || fault.Is(x.err, fault.Usage))
}

func (s *backendSuite) checkProbe(v *verdict) {
	probed, err := within(s.ctx, backendPatience, s.backend.Probe)
	if errors.Is(err, context.Canceled) {
		v.needs("Probe", err)
	}
	x := v.ran(s.survey())
	v.require(err == nil, "a guest ran, yet Probe says: %v", err)
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(x.Controls)), slices.Sorted(maps.Keys(probed))) {
		v.require(probed[name].Enforced == x.Controls[name].Enforced, "for %s, Probe says %+v and a run says %+v", name, probed[name], x.Controls[name])
	}
}

func (s *backendSuite) checkUsage(v *verdict) {
	x := v.ran(s.spinner())
	v.require(x.Usage.WallMicros > 0, "the result has no wall time")
	if s.wasi() {
		return
	}
	// Half allows for a backend's coarser clock.
	cpu, wall := spun(v, x)
	v.require(float64(x.Usage.WallMicros) >= wall/2, "the guest ran for %.0f µs, and the result says %d", wall, x.Usage.WallMicros)
	v.require(x.Usage.CPUMicros == 0 || float64(x.Usage.CPUMicros) >= cpu/2, "the guest used %.0f µs of CPU, and the result says %d", cpu, x.Usage.CPUMicros)
}
