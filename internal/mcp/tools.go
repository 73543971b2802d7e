package mcp

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/text"
)

//go:embed descriptions
var descriptions embed.FS

func description(name string) string {
	content, _ := descriptions.ReadFile("descriptions/" + name + ".txt")
	return strings.TrimSpace(string(content))
}

type tool struct {
	*sdk.Tool
	op *ops.Operation
	do func(ctx context.Context, caller ops.Caller, arguments []byte) (any, error)
}

func operation(name string) *ops.Operation {
	op, _ := ops.Lookup(name)
	return op
}

func (s *Server) standardTools() []tool {
	inspect := s.toolOf("inspect", "Inspect a package, image or ability")
	inspect.InputSchema, inspect.do = operation("mine").RequestSchema(), s.inspect
	return []tool{
		s.toolOf("need", "Find an ability and run it"), s.toolOf("search", "Search abilities"), inspect,
		s.toolOf("execute", "Run in a sandbox"), s.toolOf("compose", "Run a chain of abilities"), s.toolOf("receipt", "Get a receipt"),
	}
}

func (s *Server) toolOf(name, title string) tool {
	op := operation(name)
	schema := op.RequestSchema().CloneSchemas()
	if input := schema.Properties["input"]; input != nil {
		// Models tend to send a field that has no type as a string of JSON.
		input.AnyOf = []*jsonschema.Schema{{Type: "object"}, {Type: "array", Items: &jsonschema.Schema{}}}
	}
	return tool{
		&sdk.Tool{Name: "capability_" + name, Title: title, Description: description(name), InputSchema: schema, Annotations: hints(op.Annotations)},
		op,
		func(ctx context.Context, caller ops.Caller, arguments []byte) (any, error) {
			return s.service.Do(ctx, caller, name, arguments)
		},
	}
}

func hints(a ops.Annotations) *sdk.ToolAnnotations {
	return &sdk.ToolAnnotations{ReadOnlyHint: a.ReadOnly, DestructiveHint: &a.Destructive, IdempotentHint: a.Idempotent, OpenWorldHint: &a.OpenWorld}
}

// inspect mines too, since a model cannot call what it has no signature of.
func (s *Server) inspect(ctx context.Context, caller ops.Caller, arguments []byte) (any, error) {
	const usualFunctions = 15
	var request ops.MineRequest
	if err := ops.Decode(arguments, operation("mine").RequestSchema(), &request); err != nil {
		return nil, err
	}
	inspected, err := s.service.Do(ctx, caller, "inspect", encode(request.Target))
	if err != nil {
		return nil, err
	}
	brief := briefInspection(inspected.(*broker.Inspection))
	if brief.Ability != nil {
		return brief, nil
	}
	if request.Refresh = false; request.Limit == 0 {
		request.Limit = usualFunctions
	}
	mined, err := s.service.Do(ctx, caller, "mine", encode(request))
	if err == nil {
		brief.offer(mined.(*broker.Mining))
	} else if !fault.Is(err, fault.Unsupported) {
		return nil, err
	}
	return brief, nil
}

// addAbility makes a tool whose arguments are the ability's input.
func (s *Server) addAbility(ctx context.Context, id string) error {
	const mostNameBytes = 64
	ability, err := s.service.Ability(ctx, id)
	if err != nil {
		return err
	}
	contract, name := ability.Contract, strings.NewReplacer("/", "_", ".", "_").Replace(ability.ID)
	schema := contract.Input
	if schema == nil {
		schema = []byte(`{"type":"object"}`)
	}
	var members map[string]any
	_ = json.Unmarshal(schema, &members)
	why := ""
	switch {
	case members["type"] != "object":
		why = "its input is not an object"
	case strings.Contains(string(schema), `"x-mcp-header"`):
		why = "its schema asks for HTTP headers"
	case len(name) > mostNameBytes || slices.ContainsFunc(s.tools, func(t tool) bool { return t.Name == name }):
		why = "the name " + name + " is taken or too long"
	}
	if why != "" {
		return fault.New(fault.Usage, "%s cannot be a tool: %s", ability.ID, why).WithHint("leave it out; capability_execute can run it")
	}
	// The tool takes no grants, so the ability can change nothing.
	annotations := ops.Annotations{ReadOnly: true, Idempotent: true, OpenWorld: !strings.HasPrefix(contract.Locator, "native:")}
	execute := s.toolOf("execute", "")
	s.tools = append(s.tools, tool{
		&sdk.Tool{Name: name, Title: text.Inert(contract.Name), Description: text.Inert(contract.Description), InputSchema: schema, Annotations: hints(annotations)},
		execute.op,
		func(ctx context.Context, caller ops.Caller, arguments []byte) (any, error) {
			if len(arguments) == 0 {
				arguments = []byte("null")
			}
			// The arguments are one JSON value, which an encoder would rewrite.
			return execute.do(ctx, caller, fmt.Appendf(nil, `{"locator":%s,"input":%s}`, encode(contract.Ref()), arguments))
		},
	})
	return nil
}
