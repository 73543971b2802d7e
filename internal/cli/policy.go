package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/internal/policy"
)

func (a *app) policyCommand() *cobra.Command {
	return group("policy", "Check and try the Cedar policy, $CAP_HOME/policy.cedar", a.checkPolicyCommand(), a.explainPolicyCommand(),
		a.printing("default", "Print the built-in policy, to start your own from", policy.Default),
		a.printing("schema", "Print all that rules can mention, as a Cedar schema", policy.Schema))
}

func (a *app) printing(name, short, content string) *cobra.Command {
	return &cobra.Command{
		Use: name, Short: short, Example: "  cap policy " + name, Args: operands(0, 0),
		Run: func(*cobra.Command, []string) {
			a.out.show(map[string]string{name: content}, func() { fmt.Fprint(a.out.stdout, content) })
		},
	}
}

func (a *app) checkPolicyCommand() *cobra.Command {
	show := func(report broker.PolicyReport, err error) error {
		if err == nil {
			a.out.show(report, func() { a.out.line("%s is valid: %d rules, %s", report.Path, report.Rules, report.Digest) })
		}
		return err
	}
	inForce := a.withBroker(func(_ *cobra.Command, b *broker.Broker, _ []string) error { return show(b.Policy()) })
	return &cobra.Command{
		Use:     "check [FILE]",
		Short:   "Validate a policy file, or the policy in force",
		Example: "  cap policy check ./policy.cedar",
		Args:    operands(0, 1),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return inForce(command, args)
			}
			return show(broker.CheckPolicy(args[0]))
		},
	}
}

func (a *app) explainPolicyCommand() *cobra.Command {
	command := a.planning(&cobra.Command{
		Use:     "explain LOCATOR [flags] [-- ARGS...]",
		Short:   "Show policy's answer about each part of a call, and the rules that decided",
		Long:    "Explain takes the arguments of run, and runs nothing. It exits 1 if anything is denied.",
		Example: "  cap policy explain oci:busybox:1.36 --actor bot --mount ./data:/data --policy ./policy.cedar",
	}, (*broker.Broker).Explain, func(plan *broker.Plan) error {
		a.out.show(map[string]any{"answer": plan.Policy.Answer(), "findings": plan.Policy}, func() {
			t := newTable(a.out.stdout)
			defer t.end()
			t.row("ANSWER", "ACTION", "WHAT", "RULES")
			for _, f := range plan.Policy {
				t.row(string(f.Answer), f.Action, f.What, cmp.Or(strings.Join(f.Rules, ", "), "(none permits it)"))
			}
		})
		return answer(plan.Policy.Answer() != policy.Deny)
	})
	// No command that runs something takes this: a caller cannot bring its own policy.
	command.Flags().StringVar(&a.config.PolicyFile, "policy", "", "try this `FILE` in place of the policy in force")
	return command
}
