package workflow

import (
	"context"
	"strings"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

// NoPreview is the code of a dry run that is refused.
const NoPreview fault.Code = "no_preview"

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
	// Path is a files step's file or, if its name is yet to come, the folder that it must be in.
	Path string `json:"path,omitempty"`
	// Writes says that it can change a file or reach a host.
	Writes bool `json:"writes"`
	// ApprovalReasons is empty if it is not known to need approval.
	ApprovalReasons []string `json:"approvalReasons"`
	// Unknown lists what cannot be told before it is bound or run.
	Unknown []string `json:"unknown"`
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

func (r *run) describe(s *step) StepPlan {
	described := StepPlan{
		Step: s.number, Name: s.Name, Line: s.Line, Locator: binder.Redact(s.call.Locator), Args: []string{},
		Path: s.access.path, Writes: s.writes(), ApprovalReasons: []string{}, Unknown: append([]string{}, s.unknown...),
	}
	grants := authority.Grants{}
	if s.concealment != nil {
		described.Path, described.Unknown = "", []string{}
	} else if s.plan != nil {
		grants, described.ApprovalReasons = s.plan.Grants, append(described.ApprovalReasons, s.plan.ApprovalReasons...)
	}
	if described.Grants = receipts.GrantsOf(grants); s.bound() {
		described.Artifact = s.plan.Binding.ImmutableArtifact
	}
	for _, word := range s.Args {
		if word = show(word, r.values); s.scheme != "" && strings.HasSuffix(s.call.Locator, word) {
			word = binder.Redact(word)
		}
		described.Args = append(described.Args, word)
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
	return shown.String()
}
