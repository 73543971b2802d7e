package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/workflow"
	"github.com/capbroker/capbroker/internal/text"
)

// printProblems writes them as compilers do, so that editors can jump to each.
func printProblems(line func(string, ...any), path string, problems []workflow.Problem) {
	for _, problem := range problems {
		where := path
		if problem.Line > 0 {
			where += fmt.Sprint(":", problem.Line)
		}
		if line("%s: %s", where, problem.Message); problem.Hint != "" {
			line("    hint: %s", problem.Hint)
		}
	}
}

func stepLabel(number int, name string) string {
	return strings.TrimSpace(fmt.Sprint("step ", number, " ", name))
}

func writeSteps(out io.Writer, steps []workflow.StepPlan) {
	for _, s := range steps {
		fmt.Fprintf(out, "%s (line %d)\n", text.Inert(stepLabel(s.Step, s.Name)), s.Line)
		t := newTable(out)
		t.field("  runs", cmp.Or(s.Artifact, s.Locator))
		t.field("  args", commandLine(s.Args))
		t.field("  path", s.Path)
		t.field("  grants", grants(s.Grants)...)
		if len(s.ApprovalReasons) > 0 {
			t.field("  approval", "needed: "+strings.Join(s.ApprovalReasons, "; "))
		}
		t.field("  not known", s.Unknown...)
		t.end()
	}
}

func (a *app) printWorkflowPlan(plan *workflow.Plan) {
	a.out.line("%s, %s", plan.Path, plan.Digest)
	writeSteps(a.out.stdout, plan.Steps)
	a.out.line("")
	switch {
	case !plan.OK:
		a.out.line("It would not run:")
		printProblems(a.out.line, plan.Path, plan.Problems)
	case slices.ContainsFunc(plan.Steps, func(s workflow.StepPlan) bool { return len(s.ApprovalReasons) > 0 }):
		a.out.line("Nothing known stands in its way, once it is approved. Stored approvals were not looked up.")
	default:
		a.out.line("Nothing known stands in its way.")
	}
}

func (a *app) promptForSteps(ctx context.Context, steps []workflow.StepPlan) error {
	a.progress.finish()
	writeSteps(a.out.stderr, steps)
	return a.confirm(ctx, "Run the workflow?")
}

func (a *app) printStep(s workflow.StepResult) {
	a.progress.finish()
	switch {
	case s.File != nil && s.File.Diff != "":
		for line := range strings.Lines(s.File.Diff) {
			a.out.line("%s", strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "))
		}
	case s.File != nil:
		a.out.note("%s: %s, from %s to %s", stepLabel(s.Step, s.Name), s.File.Path, cmp.Or(s.File.Before, "no file"), cmp.Or(s.File.After, "no file"))
	case s.Output != nil && !s.Consumed:
		a.printValue(s.Output)
	}
	// The next step may write to stdout itself.
	_ = a.out.stdout.Flush()
}

func (a *app) renderWorkflow(ctx context.Context, result *workflow.Result) error {
	a.progress.finish()
	var failed *workflow.StepResult
	if n := len(result.Steps); n > 0 && len(result.Problems) == 0 && result.Steps[n-1].Error != nil {
		failed = &result.Steps[n-1]
	}
	a.out.show(result, func() {
		switch {
		case failed != nil:
			located := *failed.Error
			located.Message = fmt.Sprintf("%s:%d: %s: %s", result.Path, failed.Line, stepLabel(failed.Step, failed.Name), located.Message)
			if a.out.failure(&located, frames(failed.Result)...); failed.Receipt != nil {
				a.noteRefusedHosts(failed.Receipt.Observed.Hosts)
			}
		case len(result.Problems) > 0:
			printProblems(a.out.note, result.Path, result.Problems)
		case result.Error != nil:
			a.out.failure(result.Error)
		}
		if result.Run != nil && result.Run.DryRun {
			a.out.note("%s, run %s; it was a dry run, and nothing was written", result.State, result.Run.RunID)
		} else if result.Run != nil {
			a.out.note("%s, run %s", result.State, result.Run.RunID)
		}
	})
	if failed != nil {
		return runStatus(ctx, failed.Result)
	}
	if result.Error != nil && result.Error.Code == workflow.NoPreview {
		return refused
	}
	return runStatus(ctx, &broker.Result{Error: result.Error})
}

func (a *app) printAuthoringContext(c *workflow.AuthoringContext) {
	orNone := func(values []string) []string {
		if len(values) == 0 {
			return []string{"none"}
		}
		return values
	}
	t := newTable(a.out.stdout)
	t.field("version", c.Version)
	t.field("rules", c.Rules...)
	t.field("providers", strings.Join(c.Providers, ", ")+", or an ability's id")
	t.field("abilities", strings.Join(c.Abilities, " "))
	t.field("files_verbs", c.FilesVerbs...)
	t.field("previewable", strings.Join(c.Previewable, ", "))
	t.field("step_flags", strings.Join(slices.Sorted(maps.Keys(c.StepFlags)), " "))
	t.field("actor", c.Actor)
	t.field("policy", c.Policy.Path)
	t.field("working_folder", c.WorkingFolder)
	t.field("allowed_binaries", orNone(c.AllowedBinaries)...)
	t.field("read_roots", orNone(c.ReadRoots)...)
	t.field("write_roots", orNone(c.WriteRoots)...)
	t.field("denied_paths", c.DeniedPaths...)
	for _, source := range c.Sources {
		t.field(string(source.Kind), source.Folder)
	}
	for _, entry := range c.Workflows {
		t.field("workflow", entry.Name)
	}
	t.end()
	fmt.Fprint(a.out.stdout, "\n", c.Example)
}
