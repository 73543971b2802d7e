package workflow

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/binders/binary"
	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/policy"
	"github.com/capbroker/capbroker/workload"
)

// step is a command, and what has been found out about it.
type step struct {
	*command
	// call lacks whatever waits for a value, unless it is whole.
	call   broker.Call
	whole  bool
	access access
	// plan has a Binding once the step is bound.
	plan     *broker.Plan
	contract registry.Contract
	unknown  []string
	// lacksFiles says that checkFiles has dealt with a grant that does not exist.
	lacksFiles bool
	// prompted says that the Approver was shown it.
	prompted bool
	// obstacle is its first.
	obstacle error
	// concealment is all that the caller is told of a denial that names a host file.
	concealment error
}

// soundSteps are those that are written correctly.
func (r *run) soundSteps() []*step {
	return slices.DeleteFunc(slices.Clone(r.steps), func(s *step) bool {
		return r.problems.full() || s.verb == nil && s.locator == nil || slices.ContainsFunc(r.problems, func(p Problem) bool { return p.Step == s.number })
	})
}

// foresee finds all that can be known without binding, and returns the missing inputs.
func (r *run) foresee(ctx context.Context) (missing []string) {
	steps := r.soundSteps()
	missing = r.takeInputs()
	values := newScope(r.values)
	var written []string
	for _, s := range steps {
		r.build(s, values, nil)
		absent := s.checkFiles(written)
		if s.call.Locator != "" {
			r.foreseeStep(ctx, s)
		}
		// What exists is not for a caller who may not have it to learn.
		if s.obstacle == nil || cmp.Or(r.Actor, r.parts.LocalUser) == r.parts.LocalUser {
			for _, path := range absent {
				r.obstruct(s, s.Line, fault.New(fault.NotFound, "%s does not exist, and no earlier step can make it", path))
			}
		}
		for _, granted := range s.call.Grants.Mounts {
			if granted.Writable {
				path, _ := locate(cmp.Or(s.access.path, granted.Host))
				written = append(written, path)
			}
		}
		if r.DryRun && s.writes() {
			r.obstruct(s, s.Line, fault.New(NoPreview, "this step can change a file or reach a host, and has no preview").
				WithHint("only files replace and files yaml set have one; `cap capability plan` checks any workflow without running it"))
		}
	}
	return missing
}

func (r *run) obstruct(s *step, line int, err error) {
	if s.obstacle = cmp.Or(s.obstacle, err); s.concealment == nil {
		s.concealment = r.parts.Concealment(s.call, err)
		r.problems.add(line, s.number, cmp.Or(s.concealment, err))
	}
}

func (r *run) takeInputs() (missing []string) {
	var declared []string
	lacking := map[string]bool{}
	lacks := func(line, step int, name, why string) {
		lacking[name] = true
		r.problems.add(line, step, invalid("the input %s %s", name, why).WithHint("give --input %s=VALUE", name))
	}
	optional := map[string]bool{}
	for _, input := range r.workflow.Inputs {
		declared = append(declared, input.Name)
		if value, given := r.Inputs[input.Name]; given {
			r.values[input.Name] = value
		} else if input.Default != nil {
			r.values[input.Name] = *input.Default
		} else if optional[input.Name] = !input.Required; input.Required {
			lacks(input.Line, 0, input.Name, "is required")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Inputs)) {
		if _, taken := r.values[name]; !taken {
			r.problems.add(0, 0, suggest(invalid("the workflow has no input %.80q", name).WithHint("its inputs are %q", declared), name, declared))
		}
	}
	for _, s := range r.steps {
		for _, name := range slices.Compact(slices.Sorted(slices.Values(s.uses))) {
			if optional[name] && !r.problems.full() {
				lacks(s.lineOf("${"+name), s.number, name, "is used here, and has no value or default")
			}
		}
	}
	return append([]string{}, slices.Sorted(maps.Keys(lacking))...)
}

// build makes as much of a step's call as the values allow.
func (r *run) build(s *step, values *scope, previews map[string]*string) {
	var call broker.Call
	if s.verb == nil {
		var failures []wordError
		call, s.whole, failures = s.command.call(values)
		locateGrants(call.Grants)
		for _, failure := range failures {
			r.obstruct(s, s.lineOf(failure.word), failure.err)
		}
	} else {
		now, err := s.command.access(values, r.DryRun)
		if err == nil && s.plan != nil {
			now, err = now.since(s.access)
		}
		if s.access = now; err == nil {
			call, s.whole, err = s.filesCall(values, now, previews)
		}
		r.obstruct(s, s.Line, err)
	}
	call.Actor, call.Approve, call.RunID, call.ThreadID = r.Actor, r.Approve, r.RunID, r.ThreadID
	call.Offline, call.Refresh, call.Locked = r.Offline, r.Refresh, r.Locked && s.verb == nil
	call.Contract = s.contract
	s.call = call
}

// checkFiles tells a file that is missing from one that an earlier step may make,
// and returns the first kind.
func (s *step) checkFiles(written []string) (absent []string) {
	var needed []string
	if s.verb == nil {
		for _, granted := range s.call.Grants.Mounts {
			needed = append(needed, granted.Host)
		}
	} else if !s.verb.creates && s.access.path != "" {
		if _, err := os.Lstat(s.access.path); err != nil {
			needed = append(needed, s.access.path)
		}
	}
	for _, host := range needed {
		path, existing := locate(host)
		if path == existing {
			continue
		}
		if s.lacksFiles = true; slices.ContainsFunc(written, func(made string) bool { return within(path, made) || within(made, path) }) {
			s.unknown = append(s.unknown, "whether an earlier step makes "+path)
		} else {
			absent = append(absent, path)
		}
	}
	return absent
}

func (r *run) confines(s *step) registry.Confines {
	confines := registry.Confines{Project: r.project}
	if s.verb != nil && s.access.path != s.access.grant {
		confines.Reaches = []authority.Mount{mount(s.access.path, s.verb.writes)}
	}
	return confines
}

func (r *run) foreseeStep(ctx context.Context, s *step) {
	offline := s.call
	offline.Offline, offline.Refresh = true, false
	call, err := r.parts.Expand(ctx, offline)
	if fault.Is(err, fault.Offline) {
		s.unknown = append(s.unknown, "what provides it, as an index has not been fetched")
		return
	}
	scheme, _, _ := strings.Cut(binder.Normalize(call.Locator), ":")
	if err != nil || scheme == "native" {
		r.rehearse(ctx, s, call, err)
		return
	}
	kinds := map[string]workload.Kind{"pypi": workload.Linux, "oci": workload.Linux, binary.Scheme: workload.Linux, "wasm": workload.WASI}
	s.plan, err = r.parts.Registry.Foresee(call, kinds[scheme], r.confines(s))
	if r.judge(s, err); err != nil {
		return
	}
	if call.Locked && len(call.Pins) == 0 {
		r.obstruct(s, s.Line, fault.New(fault.NotLocked, "%s is not in the lock", binder.Redact(call.Locator)).WithHint("add it with `cap lock`"))
	}
	if call.Contract != nil && s.whole {
		r.obstruct(s, s.Line, registry.CheckInput(call))
	}
	if s.Binary != "" && s.plan.Policy[0].Answer != policy.Deny {
		_, err := binary.Locate(s.Binary)
		r.obstruct(s, s.Line, err)
	}
	s.unknown = append(s.unknown, "until it is bound: its digests, effects and signatures, and what rules on those say")
}

// rehearse binds an expanded call, and judges it exactly.
func (r *run) rehearse(ctx context.Context, s *step, call broker.Call, err error) {
	if err == nil {
		s.plan, err = r.parts.Registry.Rehearse(ctx, call)
	}
	if r.judge(s, err); s.bound() && !fault.Is(s.obstacle, fault.PolicyDenied) {
		r.confine(s)
	}
}

// confine judges a preview as the write that it stands for.
func (r *run) confine(s *step) {
	grants := s.call.Grants
	if s.verb != nil {
		grants.Mounts = []authority.Mount{mount(s.access.grant, s.verb.writes)}
	}
	r.obstruct(s, s.Line, r.parts.Registry.Confine(s.plan, grants, r.confines(s)))
}

func (s *step) writes() bool {
	return s.call.Grants.ChangesWorld() || slices.ContainsFunc(s.call.Grants.Secrets, func(secret authority.Secret) bool { return secret.Host.Host != "" })
}

func (s *step) bound() bool { return s.plan != nil && s.plan.Binding != nil }

// judge takes a plan's obstacles, but for those that earlier steps may remove.
func (r *run) judge(s *step, err error) {
	if err != nil {
		r.obstruct(s, s.Line, r.aboutProvider(s, err))
		return
	}
	for _, obstacle := range s.plan.Obstacles {
		if early := obstacle.Code == fault.NotFound && s.lacksFiles || obstacle.Code == fault.Code(workload.BadInput) && !s.whole; !early {
			r.obstruct(s, s.Line, obstacle)
		}
	}
}
