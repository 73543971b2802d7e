package workflow

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/binders/binary"
	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/policy"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/workload"
)

// Plan is what a workflow would do, and every known reason that it would not.
type Plan struct {
	// OK says that nothing known stands in its way, approval aside.
	OK   bool   `json:"ok"`
	Path string `json:"path"`
	*Workflow
	Steps         []StepPlan `json:"steps"`
	MissingInputs []string   `json:"missingInputs"`
	Problems      []Problem  `json:"problems"`
}

// StepPlan is what one step would do.
type StepPlan struct {
	Step int    `json:"step"`
	Name string `json:"name,omitempty"`
	Line int    `json:"line"`
	// Locator is empty if an input that it needs is missing, and Artifact until it is bound.
	Locator  string `json:"locator"`
	Artifact string `json:"artifact,omitempty"`
	// Args have the inputs filled in, and a reference for each value that is yet to come.
	Args   []string        `json:"args"`
	Grants receipts.Grants `json:"grants"`
	// Writes says that it can change a file or reach a host.
	Writes bool `json:"writes"`
	// ApprovalReasons is empty if it is not known to need approval.
	ApprovalReasons []string `json:"approvalReasons"`
	// Unknown lists what cannot be told before it is bound or run.
	Unknown []string `json:"unknown"`
}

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
	// awaitsFiles says that what it is granted may be made by an earlier step.
	awaitsFiles bool
	// prompted says that the Approver was shown it.
	prompted bool
	// obstacle is its first.
	obstacle error
}

// Plan uses no network, starts no process and does not open the log. So it binds
// only built-ins, and does not know of stored approvals.
func (e *Engine) Plan(ctx context.Context, request Request) (*Plan, error) {
	r, err := e.load(request)
	if err != nil {
		return nil, err
	}
	plan := &Plan{Path: r.path, Workflow: r.workflow, Steps: []StepPlan{}, MissingInputs: r.foresee(ctx)}
	for _, s := range r.steps {
		plan.Steps = append(plan.Steps, r.describe(s))
	}
	plan.OK, plan.Problems = len(r.problems) == 0, r.problems.sorted()
	return plan, nil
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
		r.checkFiles(s, written)
		if s.call.Locator != "" {
			r.foreseeStep(ctx, s)
		}
		for _, mount := range s.call.Grants.Mounts {
			if path, _ := locate(mount.Host); mount.Writable && s.verb != nil {
				written = append(written, s.access.path)
			} else if mount.Writable {
				written = append(written, path)
			}
		}
		if r.DryRun && s.call.Grants.ChangesWorld() {
			r.obstruct(s, s.Line, fault.New(fault.Unsupported, "this step can change a file or reach a host, and has no preview").
				WithHint("only files replace and files yaml set have one; `cap capability plan` checks any workflow without running it"))
		}
	}
	return missing
}

func (r *run) obstruct(s *step, line int, err error) {
	s.obstacle = cmp.Or(s.obstacle, err)
	r.problems.add(line, s.number, err)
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

// checkFiles tells a file that is missing from one that an earlier step may make.
func (r *run) checkFiles(s *step, written []string) {
	var needed []string
	if s.verb == nil {
		for _, mount := range s.call.Grants.Mounts {
			needed = append(needed, mount.Host)
		}
	} else if !s.verb.creates && s.access.path != "" && s.verb.name != "delete" {
		needed = append(needed, s.access.path)
	}
	for _, host := range needed {
		switch path, existing := locate(host); {
		case path == existing:
		case slices.ContainsFunc(written, func(made string) bool { return within(path, made) || within(made, path) }):
			s.awaitsFiles, s.unknown = true, append(s.unknown, "whether an earlier step makes "+path)
		case s.verb != nil && within(path, r.project) && cmp.Or(r.Actor, r.parts.LocalUser) == r.parts.LocalUser:
			r.obstruct(s, s.Line, fault.New(fault.NotFound, "%s does not exist, and no earlier step can make it", path))
		}
	}
}

func (r *run) confines(s *step) registry.Confines {
	confines := registry.Confines{Project: r.project}
	if s.access.path != s.access.grant {
		confines.Reaches = s.access.mount(s.access.path)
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
		r.obstruct(s, s.Line, r.parts.Registry.Confine(s.plan, call.Grants, r.confines(s)))
	}
}

func (s *step) bound() bool { return s.plan != nil && s.plan.Binding != nil }

// judge takes a plan's obstacles, but for those that earlier steps may remove.
func (r *run) judge(s *step, err error) {
	if err != nil {
		r.obstruct(s, s.Line, r.aboutProvider(s, err))
		return
	}
	for _, obstacle := range s.plan.Obstacles {
		if early := obstacle.Code == fault.NotFound && s.awaitsFiles || obstacle.Code == fault.Code(workload.BadInput) && !s.whole; !early {
			r.obstruct(s, s.Line, obstacle)
		}
	}
}

func (r *run) describe(s *step) StepPlan {
	described := StepPlan{
		Step: s.number, Name: s.Name, Line: s.Line, Locator: binder.Redact(s.call.Locator), Args: []string{},
		Writes: s.call.Grants.ChangesWorld(), ApprovalReasons: []string{}, Unknown: append([]string{}, s.unknown...),
	}
	grants := authority.Grants{}
	if s.plan != nil {
		grants, described.ApprovalReasons = s.plan.Grants, append(described.ApprovalReasons, s.plan.ApprovalReasons...)
	}
	if described.Grants = receipts.GrantsOf(grants); s.bound() {
		described.Artifact = s.plan.Binding.ImmutableArtifact
	}
	for _, word := range s.Args {
		described.Args = append(described.Args, show(word, r.values))
	}
	if s.plan != nil && !s.whole {
		described.Unknown = append(described.Unknown, "whether the values that are yet to come fit it")
	}
	return described
}

// show is for people to read, so it cuts long values short.
func show(word string, values map[string]string) string {
	const longest = 200
	var shown strings.Builder
	t, _ := parseTemplate(word)
	for _, p := range t {
		switch value, known := values[p.text]; {
		case !p.refers:
			shown.WriteString(p.text)
		case known && len(value) <= longest:
			shown.WriteString(value)
		default:
			shown.WriteString("${" + p.text + "}")
		}
	}
	return binder.Redact(shown.String())
}
