package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/callflags"
	"github.com/capbroker/capbroker/broker/workflow"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/text"
	"github.com/capbroker/capbroker/receipts/ledger"
)

func (a *app) workflowCommands() []*cobra.Command {
	return []*cobra.Command{group("capability", "Check, plan and run workflows: steps in a Markdown file",
		a.listWorkflowsCommand(), a.authoringContextCommand(), a.validateWorkflowCommand(), a.planWorkflowCommand(),
		a.executeCommand(), a.compileCommand(), a.applyCommand(), a.workflowRunsCommand())}
}

func oneWorkflow(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("give one workflow, by its path or its name; each input goes after --input")
	}
	return nil
}

// workflowOptions are the arguments of the commands that take a workflow's steps to the gate.
type workflowOptions struct {
	workflow.Caller
	target broker.Target
	inputs []string
}

// workflowFlags leaves out those that are a step's own, and any that are named.
func (a *app) workflowFlags(command *cobra.Command, without ...string) *workflowOptions {
	o, all := new(workflowOptions), new(cobra.Command)
	flags := all.Flags()
	flags.Var(callflags.List{Values: &o.inputs}, "input", "an input, as `NAME=VALUE`; or several, as a JSON object, @FILE or -")
	flags.BoolVar(&o.DryRun, "dry-run", false, "preview the steps that write and run the others, or refuse if one has no preview")
	flags.BoolVar(&o.Approve, "approve", false, "approve every step's unknown effects and grants")
	flags.StringVar(&o.RunID, "run-id", "", "record this `ID` in each step's receipt (default: a new one)")
	flags.StringVar(&o.ThreadID, "thread-id", "", "record this `ID` of a conversation in each step's receipt")
	lockedFlag(all, &o.target)
	a.targetFlags(all, &o.target)
	a.trustFlags(all)
	command.Flags().SortFlags, without = false, append(without, "runtime", "platform", "no-deps")
	flags.VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains(without, flag.Name) {
			command.Flags().AddFlag(flag)
		}
	})
	return o
}

func (o *workflowOptions) request(name string) (workflow.Request, error) {
	request := workflow.Request{Workflow: name, Inputs: map[string]string{}, Caller: o.Caller}
	request.Actor, request.Offline, request.Refresh, request.Locked = o.target.Actor, o.target.Offline, o.target.Refresh, o.target.Locked
	for _, given := range o.inputs {
		values, err := workflowInputs(given)
		if err != nil {
			return request, err
		}
		for name, value := range values {
			if _, twice := request.Inputs[name]; twice {
				return request, fault.New(fault.Usage, "the input %.80q is given twice", name)
			}
			request.Inputs[name] = value
		}
	}
	return request, nil
}

// workflowInputs takes a JSON value that is not a string as it is spelt.
func workflowInputs(given string) (map[string]string, error) {
	if name, value, ok := strings.Cut(given, "="); ok && !strings.HasPrefix(strings.TrimSpace(name), "{") && !strings.HasPrefix(name, "@") {
		return map[string]string{name: value}, nil
	}
	saved, err := readInput(given)
	if err != nil {
		return nil, err
	}
	var members map[string]json.RawMessage
	if saved, err = text.Decode(saved); err != nil || json.Unmarshal(saved, &members) != nil {
		return nil, fault.New(fault.Usage, "an --input is neither NAME=VALUE nor a JSON object")
	}
	values := map[string]string{}
	for name, member := range members {
		if value := string(member); !bytes.Equal(member, []byte("null")) {
			_ = json.Unmarshal(member, &value)
			values[name] = value
		}
	}
	return values, nil
}

func (a *app) listWorkflowsCommand() *cobra.Command {
	options := listing{none: "there are none; put one in .cap/workflows, as `cap capability authoring-context` describes"}
	command := &cobra.Command{
		Use: "list", Short: "List the workflows that can be run by name", Example: "  cap capability list", Args: operands(0, 0),
		RunE: a.withBroker(func(_ *cobra.Command, b *broker.Broker, _ []string) error {
			return a.out.list(options, []string{"name", "source", "problems", "description"}, rowsOf(workflow.New(b).List(), func(e workflow.Entry) []string {
				return []string{e.Name, string(e.Source), plain(e.Problems), text.Shorten(e.Description, 80)}
			}))
		}),
	}
	options.register(command)
	return command
}

func (a *app) workflowRunsCommand() *cobra.Command {
	options := listing{none: "no workflow has run"}
	var limit uint
	command := &cobra.Command{
		Use: "runs", Short: "List the runs of workflows in the signed log, newest first", Example: "  cap capability runs", Args: operands(0, 0),
		RunE: a.withAudit(func(_ *cobra.Command, audit *broker.Audit, _ []string) error {
			runs, err := audit.Workflows(int(min(limit, 1<<62)))
			if err != nil {
				return err
			}
			return a.out.list(options, []string{"run", "started", "state", "actor", "workflow"}, rowsOf(runs, func(w *ledger.Workflow) []string {
				return []string{w.Start.RunID, moment(w.Start.At), w.State, w.Start.Actor, w.Start.Name}
			}))
		}),
	}
	command.Flags().UintVar(&limit, "limit", 20, "list at most this `NUMBER`; 0 lists all")
	options.register(command)
	return command
}

func (a *app) authoringContextCommand() *cobra.Command {
	var actor string
	command := &cobra.Command{
		Use: "authoring-context", Short: "Describe the format, and what policy allows here", Args: operands(0, 0),
		Example: "  cap capability authoring-context --output json",
		RunE: a.withBroker(func(command *cobra.Command, b *broker.Broker, _ []string) error {
			context, err := workflow.New(b).AuthoringContext(command.Context(), actor)
			if err == nil {
				a.out.show(context, func() { a.printAuthoringContext(context) })
			}
			return err
		}),
	}
	command.Flags().StringVar(&actor, "actor", "", "describe what this `NAME` is allowed")
	return command
}

func (a *app) validateWorkflowCommand() *cobra.Command {
	return &cobra.Command{
		Use: "validate WORKFLOW", Short: "Report every problem of a workflow, with its line", Args: oneWorkflow,
		Example: "  cap capability validate ./release.md",
		RunE: a.withBroker(func(command *cobra.Command, b *broker.Broker, args []string) error {
			found, err := workflow.New(b).Validate(command.Context(), args[0])
			if err != nil {
				return err
			}
			a.out.show(found, func() {
				if printProblems(a.out.line, found.Path, found.Problems); found.Valid {
					a.out.line("%s is valid: %d steps, %s", found.Path, len(found.Steps), found.Digest)
				}
			})
			return answer(found.Valid)
		}),
	}
}

func (a *app) planWorkflowCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "plan WORKFLOW", Short: "Report every denial and missing input, with no network, process or log", Args: oneWorkflow,
		Example: "  cap capability plan release --input version=1.2.0",
	}
	options := a.workflowFlags(command)
	command.RunE = a.withBroker(func(command *cobra.Command, b *broker.Broker, args []string) error {
		request, err := options.request(args[0])
		if err != nil {
			return err
		}
		plan, err := workflow.New(b).Plan(command.Context(), request)
		if err != nil {
			return err
		}
		a.out.show(plan, func() { a.printWorkflowPlan(plan) })
		return answer(plan.OK)
	})
	return command
}

func (a *app) compileCommand() *cobra.Command {
	var out string
	command := &cobra.Command{
		Use: "compile WORKFLOW [--out FILE]", Short: "Pin every step, and write a plan that cannot change", Args: oneWorkflow,
		Example: "  cap capability compile release --input version=1.2.0 --out release.plan.json",
	}
	command.Flags().StringVar(&out, "out", "", "the new `FILE` to write (default: stdout)")
	options := a.workflowFlags(command, "dry-run", "approve", "run-id", "thread-id")
	command.RunE = a.withBroker(func(command *cobra.Command, b *broker.Broker, args []string) error {
		request, err := options.request(args[0])
		if err != nil {
			return err
		}
		made, err := workflow.New(b).Compile(command.Context(), request)
		switch a.progress.finish(); {
		case err != nil:
			return err
		case made.Plan == nil:
			a.out.show(made, func() { printProblems(a.out.note, made.Path, made.Problems) })
			return negative
		case out == "":
			a.out.format = formatJSON
		default:
			err = made.Plan.WriteFile(out)
		}
		if err == nil {
			a.out.show(made.Plan, func() { a.out.line("wrote %s: %d steps, %s", out, len(made.Plan.Steps), made.Plan.Digest) })
		}
		return err
	})
	return command
}

func (a *app) executeCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "execute WORKFLOW", Short: "Authorize every step, and then run them until one fails", Args: oneWorkflow,
		Example: "  cap capability execute release --input version=1.2.0 --approve",
	}
	return a.runningWorkflow(command, a.workflowFlags(command), func(engine *workflow.Engine, request workflow.Request) (*workflow.Result, error) {
		return engine.Execute(command.Context(), request)
	})
}

func (a *app) applyCommand() *cobra.Command {
	var reviewed string
	command := &cobra.Command{
		Use: "apply PLAN", Short: "Run exactly a compiled plan", Args: operands(1, 1),
		Example: "  cap capability apply release.plan.json --approve",
	}
	command.Flags().StringVar(&reviewed, "digest", "", "refuse any plan but the one with this `DIGEST`")
	options := a.workflowFlags(command, "input", "refresh", "locked")
	return a.runningWorkflow(command, options, func(engine *workflow.Engine, request workflow.Request) (*workflow.Result, error) {
		plan, err := workflow.ReadCompiled(request.Workflow)
		if err != nil {
			return workflow.Unstarted(err), err
		}
		return engine.Apply(command.Context(), workflow.ApplyRequest{Plan: plan, Digest: digest.Digest(reviewed), Caller: request.Caller})
	})
}

func (a *app) runningWorkflow(command *cobra.Command, options *workflowOptions, run func(*workflow.Engine, workflow.Request) (*workflow.Result, error)) *cobra.Command {
	command.Annotations = map[string]string{runsAnnotation: "yes"}
	command.RunE = a.withBroker(func(command *cobra.Command, b *broker.Broker, args []string) error {
		request, err := options.request(args[0])
		if err != nil {
			return err
		}
		if a.out.format == formatText {
			request.Stdout, request.Stderr, request.Finished = os.Stdout, os.Stderr, a.printStep
		}
		if a.canAsk() {
			request.Approver = a.promptForSteps
		}
		result, _ := run(workflow.New(b), request)
		return a.renderWorkflow(command.Context(), result)
	})
	return command
}
