package callflags

import (
	"strings"

	"github.com/spf13/pflag"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
)

// Symbol declares --symbol.
func Symbol(flags *pflag.FlagSet, target *broker.Target) {
	flags.StringVar(&target.Symbol, "symbol", "", "the function or export to call: a bare `NAME` or a dotted path")
}

// Content declares the flags that change what a locator binds to.
func Content(flags *pflag.FlagSet, target *broker.Target) {
	flags.StringVar(&target.Runtime, "runtime", "", "`LOCATOR` of the image that holds the interpreter (default: this machine's Python)")
	flags.StringVar(&target.Platform, "platform", "", "`OS/ARCH` to bind for (default: Linux on this CPU)")
	flags.BoolVar(&target.NoDeps, "no-deps", false, "bind the wheel without its dependencies")
}

// Terms is a call whose grants and limits come from flags.
type Terms struct {
	broker.Call
	// env and secrets are parsed later, as a flag's error would quote them.
	env, secrets []string
}

// Declare declares the flags of grants and limits.
func (t *Terms) Declare(flags *pflag.FlagSet) {
	flags.Func("mount", "grant a file or folder, as `HOST:GUEST[:rw]`", func(value string) error {
		mount, err := parseMount(value)
		t.Grants.Mounts = append(t.Grants.Mounts, mount)
		return err
	})
	flags.Func("net", "let the guest reach `HOST[:PORT]` through the broker's proxy (default ports: 80 and 443)", func(value string) error {
		to, err := authority.ParseDestination(value)
		t.Grants.Net = append(t.Grants.Net, to)
		return err
	})
	flags.Var(List{&t.secrets}, "secret", "give a secret as `NAME=env:VAR|file:PATH[@HOST]`; with @HOST, only that host gets the value")
	t.DeclareEnv(flags)

	flags.Var(Milliseconds(&t.Limits.TimeoutMillis), "timeout", "stop the guest after this `DURATION` (default 120s)")
	flags.Var(Size(&t.Limits.MemoryBytes, 1), "memory", "the guest's memory `SIZE` (default 512MiB)")
	flags.Var(positive(&t.Limits.Pids), "pids", "the `NUMBER` of its processes and threads (default 64)")
	flags.Var(positive(&t.Limits.CPUs), "cpus", "the `NUMBER` of CPUs that it may keep busy (default 1)")
	flags.Var(Size(&t.Limits.OutputBytes, 1), "max-output", "stop it after this `SIZE` of output (default: none, or 256MiB if held for JSON)")
}

// DeclareEnv declares --env alone.
func (t *Terms) DeclareEnv(flags *pflag.FlagSet) {
	flags.Var(List{&t.env}, "env", "set a variable in the guest, as `K=V`")
}

// Parsed gives the call, once the flags are set.
func (t *Terms) Parsed() (broker.Call, error) {
	call := t.Call
	call.Grants.Env = map[string]string{}
	for _, pair := range t.env {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			// The text is not quoted: it may be a secret whose name was forgotten.
			return call, fault.New(fault.Usage, "an --env has no =").WithHint(`write --env NAME=VALUE; to pass one of your own, --env NAME="$NAME"`)
		}
		call.Grants.Env[name] = value
	}
	for _, reference := range t.secrets {
		secret, err := authority.ParseSecret(reference)
		if err != nil {
			return call, err
		}
		call.Grants.Secrets = append(call.Grants.Secrets, secret)
	}
	return call, nil
}
