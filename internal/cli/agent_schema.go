package cli

import (
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/fault"
)

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use: "schema NAME", Short: "Print the JSON Schemas of an operation",
		Long:    "NAME is an operation that `cap describe` lists. NAME.request and NAME.response give one schema alone.",
		Example: "  cap schema execute\n  cap schema receipt.response",
		Args:    operands(1, 1),
		ValidArgsFunction: func(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
			for _, op := range ops.Table() {
				names = append(names, op.Name)
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(_ *cobra.Command, args []string) error {
			name, part, _ := strings.Cut(args[0], ".")
			op, err := ops.Lookup(name)
			if err != nil {
				return err
			}
			whole := struct {
				*ops.Operation
				Request  jsonschema.Schema `json:"request"`
				Response jsonschema.Schema `json:"response"`
			}{op, *op.RequestSchema(), *op.ResponseSchema()}
			const dialect = "https://json-schema.org/draft/2020-12/schema"
			whole.Request.Schema, whole.Response.Schema = dialect, dialect
			document, known := map[string]any{"": &whole, "request": &whole.Request, "response": &whole.Response}[part]
			if !known {
				return fault.New(fault.Usage, "an operation has no schema %q", part).WithHint("write %s.request or %[1]s.response", name)
			}
			if a.out.format == formatText {
				a.out.format = formatJSON
			}
			a.out.document(document)
			return nil
		},
	}
}

func (a *app) describeCommand() *cobra.Command {
	var options listing
	command := &cobra.Command{
		Use: "describe", Short: "List the operations that MCP, HTTP and JSON-RPC serve",
		Example: "  cap describe --output json",
		Args:    operands(0, 0),
		RunE: func(*cobra.Command, []string) error {
			return a.out.list(options, []string{"name", "roles", "description"}, rowsOf(ops.Table(), func(op *ops.Operation) []string {
				return []string{op.Name, strings.Trim(fmt.Sprint(op.Roles), "[]"), op.Description}
			}))
		},
	}
	options.register(command)
	return command
}
