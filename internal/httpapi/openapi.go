package httpapi

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/client"
)

type (
	object    = map[string]any
	parameter struct{ in, name, description string }
)

func schemaOf[T any]() *jsonschema.Schema { return ops.SchemaOf(reflect.TypeFor[T]()) }

func openAPI(routes []route) object {
	paths, schemas := object{}, object{}
	content := func(name string, schema *jsonschema.Schema) object {
		name = strings.ToUpper(name[:1]) + name[1:]
		schemas[name] = schema
		return object{"application/json": object{"schema": object{"$ref": "#/components/schemas/" + name}}}
	}
	failed := object{
		"description": "A failure. 429 and 503 mean that nothing was done, and carry Retry-After. A run that was refused or cancelled has its whole document here.",
		"content":     content("failure", schemaOf[failure]()),
	}
	accepted := object{"description": "The call was submitted.", "content": content("call", schemaOf[client.Call]())}
	for _, r := range routes {
		answer := object{"description": "The answer.", "content": object{r.contentType: object{"schema": object{"type": "string"}}}}
		if r.response != nil {
			answer["content"] = content(r.name+"Response", r.response())
		}
		responses := object{"200": answer, "default": failed}
		operation := object{"operationId": r.name, "summary": r.summary, "responses": responses, "security": []object{}, "parameters": describe(r.parameters)}
		if r.roles != nil {
			operation["security"], operation["description"] = []object{{"bearer": []string{}}}, fmt.Sprintf("For the roles %v.", r.roles)
		}
		if op := r.operation; op != nil {
			operation["requestBody"] = object{"required": true, "content": content(r.name+"Request", op.RequestSchema())}
			if op.Runs {
				answer["description"], responses["202"] = "The guest ran. Its state says whether it completed.", accepted
			}
		}
		paths[r.path] = object{strings.ToLower(r.method): operation}
	}
	return object{
		"openapi": "3.1.0", "info": object{"title": "cap", "version": "1"}, "paths": paths,
		"components": object{"schemas": schemas, "securitySchemes": object{"bearer": object{"type": "http", "scheme": "bearer"}}},
	}
}

func describe(parameters []parameter) []object {
	described := []object{}
	for _, p := range parameters {
		described = append(described, object{"in": p.in, "name": p.name, "description": p.description, "required": p.in == "path", "schema": object{"type": "string"}})
	}
	return described
}
