package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// presets are other spellings of run, mine and inspect, with the scheme in the name.
func (a *app) presets() []*cobra.Command {
	forge := preset(a.runCommand(), "pypi-forge", "PACKAGE", `inflection --symbol camelize --execute '{"args":["hello_world"]}' --approve`)
	forge.Short += "; --execute is --input"
	forge.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "execute" {
			name = "input"
		}
		return pflag.NormalizedName(name)
	})
	return []*cobra.Command{
		preset(a.inspectCommand(), "pypi-inspect", "PACKAGE", "inflection"),
		preset(a.mineCommand(), "pypi-mine", "PACKAGE", `inflection --query "camelize text"`),
		forge,
		preset(a.inspectCommand(), "oci-inspect", "IMAGE", "busybox:1.36"),
		preset(a.runCommand(), "oci-run", "IMAGE", "busybox:1.36 echo capability-oci-ok --approve"),
	}
}

func preset(command *cobra.Command, name, operand, example string) *cobra.Command {
	scheme, _, _ := strings.Cut(name, "-")
	original, run := command.Name(), command.RunE
	command.Short = "The same as `cap " + original + " " + scheme + ":" + operand + "`"
	command.Use = strings.Replace(command.Use, original+" LOCATOR", name+" "+operand, 1)
	command.Example = "  cap " + name + " " + example
	command.GroupID, command.ValidArgsFunction = "presets", nil
	command.RunE = func(command *cobra.Command, args []string) error {
		if !strings.HasPrefix(args[0], "pkg:") {
			args[0] = scheme + ":" + strings.TrimPrefix(args[0], scheme+":")
		}
		return run(command, args)
	}
	return command
}
