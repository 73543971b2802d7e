package cli

import (
	"cmp"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/callflags"
	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/internal/mcp"
	"github.com/capbroker/capbroker/internal/rpc"
)

func (a *app) agentCommands() []*cobra.Command {
	return []*cobra.Command{a.mcpCommand(), a.rpcCommand(), a.schemaCommand(), a.describeCommand()}
}

// onStdio makes a command that serves the process which started it, as one actor.
func (a *app) onStdio(command *cobra.Command, usualActor string, serve func(service *ops.Service, actor string) error) *cobra.Command {
	const standbys = 4
	var target broker.Target
	var config ops.Config
	flags := command.Flags()
	a.targetFlags(command, &target)
	lockedFlag(command, &target)
	a.trustFlags(command)
	flags.Lookup("actor").Usage = "the caller's `NAME` in policy and receipts, never the local user's (default " + usualActor + ")"
	for _, perCall := range []string{"platform", "no-deps", "refresh"} {
		flags.Lookup(perCall).Hidden = true
	}
	flags.Var(callflags.Milliseconds(&config.Most.TimeoutMillis), "most-timeout", "the longest `DURATION` that a call may ask for (default 10m)")
	flags.Var(callflags.Size(&config.Most.MemoryBytes, 1), "most-memory", "the largest memory `SIZE` that a call may ask for (default 4GiB)")

	command.ValidArgsFunction = cobra.NoFileCompletions
	command.Args = cobra.MatchAll(operands(0, 0), func(*cobra.Command, []string) error {
		if target.Platform != "" || target.NoDeps || target.Refresh {
			return errors.New("--platform, --no-deps and --refresh are for each call to give")
		}
		return nil
	})
	run := a.withBroker(func(_ *cobra.Command, b *broker.Broker, _ []string) error {
		config.Offline, config.Locked, config.Runtime = target.Offline, target.Locked, target.Runtime
		return serve(ops.New(b, config), cmp.Or(target.Actor, usualActor))
	})
	command.RunE = func(command *cobra.Command, args []string) error {
		// Stdout is the protocol's, so not even a failure is printed there.
		a.out.format, a.out.stderrIsTerminal, a.config.Standbys = formatText, false, standbys
		return run(command, args)
	}
	return command
}

func (a *app) mcpCommand() *cobra.Command {
	config := mcp.Config{WritePlan: writePlan}
	command := &cobra.Command{
		Use: "mcp-serve", Short: "Serve an agent over MCP, on stdin and stdout",
		Example: "  cap mcp-serve --actor assistant --tool text/slugify",
	}
	command.Flags().StringSliceVar(&config.Abilities, "tool", nil, "offer the ability with this `ID` as a tool of its own")
	return a.onStdio(command, "mcp-agent", func(service *ops.Service, actor string) error {
		server, err := mcp.New(command.Context(), service, config)
		if err != nil {
			return err
		}
		return server.ServeStdio(command.Context(), actor, os.Stdin, os.Stdout)
	})
}

func (a *app) rpcCommand() *cobra.Command {
	role := string(ops.Agent)
	command := &cobra.Command{
		Use: "rpc", Short: "Serve JSON-RPC 2.0 on stdin and stdout, one message to a line",
		Long:    "The methods are the operations that `cap describe` lists. Requests run at once, and are answered as they finish.",
		Example: `  echo '{"jsonrpc":"2.0","id":1,"method":"search","params":{"text":"slugify"}}' | cap rpc`,
	}
	choice(command, command.Flags(), &role, "role", "", "what the caller may do (default agent)", role, string(ops.Approver), string(ops.Auditor))
	return a.onStdio(command, "rpc-agent", func(service *ops.Service, actor string) error {
		return rpc.Serve(command.Context(), service, ops.Caller{Actor: actor, Role: ops.Role(role)}, os.Stdin, os.Stdout)
	})
}
