package ops

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
)

// Operation is one row of the table. It is shared, as are its schemas, and must not be changed.
type Operation struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Roles       []Role `json:"roles"`
	// Runs says that it can launch a guest. Its response is then a run document, also on failure.
	Runs        bool        `json:"runs"`
	Annotations Annotations `json:"annotations"`

	// RequestSchema and ResponseSchema derive JSON Schemas when first called.
	RequestSchema  func() *jsonschema.Schema `json:"-"`
	ResponseSchema func() *jsonschema.Schema `json:"-"`

	// queued is false for what is quick, so that a full queue cannot keep an approver out.
	queued  bool
	prepare func(request []byte) (func(context.Context, session) (any, error), error)
	failed  func(error) (any, error)
}

// Annotations say the worst that an operation can do, in the terms of MCP.
type Annotations struct {
	// ReadOnly operations change nothing but caches.
	ReadOnly    bool `json:"readOnly"`
	Destructive bool `json:"destructive"`
	Idempotent  bool `json:"idempotent"`
	// OpenWorld operations can contact other machines.
	OpenWorld bool `json:"openWorld"`
}

var table struct {
	once sync.Once
	rows []*Operation
}

// Table lists the operations.
func Table() []*Operation {
	table.once.Do(func() { table.rows = rows() })
	return table.rows
}

func rows() []*Operation {
	agents, approvers, all := []Role{Agent}, []Role{Approver}, []Role{Agent, Approver, Auditor}
	// With a grant, a guest can overwrite files and call servers.
	runs := Annotations{Destructive: true, OpenWorld: true}
	fetches := Annotations{ReadOnly: true, Idempotent: true, OpenWorld: true}
	reads := Annotations{ReadOnly: true, Idempotent: true}
	return []*Operation{
		define(session.execute, Operation{Name: "execute", Roles: agents, Annotations: runs, Runs: true, queued: true,
			Description: "Run a function, a command or an ability in a fresh sandbox, and record a signed receipt."}),
		define(session.plan, Operation{Name: "plan", Roles: agents, Annotations: fetches, queued: true,
			Description: "Say what a call would run, and every reason that it would not. It runs nothing and leaves no receipt."}),
		define(session.inspect, Operation{Name: "inspect", Roles: agents, Annotations: fetches, queued: true,
			Description: "Pin a locator to exact bytes and describe it, without running it."}),
		define(session.mine, Operation{Name: "mine", Roles: agents, Annotations: fetches, queued: true,
			Description: "List the functions and commands of a wheel or a WASM module, best first, without running it."}),
		define(session.search, Operation{Name: "search", Roles: all, Annotations: fetches, queued: true,
			Description: "Rank the abilities that may do something. It binds and runs nothing."}),
		define(session.need, Operation{Name: "need", Roles: agents, Annotations: runs, Runs: true, queued: true,
			Description: "Run the one ability that surely does what is asked. If none does, run nothing and describe the gap."}),
		define(session.compose, Operation{Name: "compose", Roles: agents, Annotations: runs, Runs: true, queued: true,
			Description: "Run a chain of abilities, each on the output of the last. All are authorized before the first starts."}),
		define(session.receipt, Operation{Name: "receipt", Roles: all, Annotations: reads,
			Description: "Get a receipt. An agent sees only its own."}),
		define(session.receipts, Operation{Name: "receipts", Roles: all, Annotations: reads, queued: true,
			Description: "List the receipts that match a filter, newest first. An agent sees only its own."}),
		define(session.refused, Operation{Name: "refused", Roles: approvers, Annotations: reads,
			Description: "Show the exact call that was refused for want of approval, with its arguments and input."}),
		define(session.approve, Operation{Name: "approve", Roles: approvers,
			Description: "Sign an approval of a refused call. Its actor must then make the call again."}),
		define(session.refuse, Operation{Name: "refuse", Roles: approvers,
			Description: "Sign a no to a call that asked for approval. Its actor may ask again."}),
		define(session.revoke, Operation{Name: "revoke", Roles: approvers, Annotations: Annotations{Idempotent: true},
			Description: "End an approval. Its state is then revoked, or spent if it had been used. A run that has begun goes on."}),
		define(session.reconcile, Operation{Name: "reconcile", Roles: approvers, Annotations: Annotations{Idempotent: true},
			Description: "Record that a run whose state is unknown in fact completed or failed."}),
	}
}

func define[Request, Response any](do func(session, context.Context, Request) (*Response, error), op Operation) *Operation {
	op.RequestSchema = sync.OnceValue(func() *jsonschema.Schema { return requestSchema(reflect.TypeFor[Request]()) })
	op.ResponseSchema = sync.OnceValue(func() *jsonschema.Schema { return SchemaOf(reflect.TypeFor[Response]()) })
	op.failed = func(err error) (any, error) {
		switch any((*Response)(nil)).(type) {
		case *broker.Result:
			return broker.Unstarted(err), fault.From(err)
		case *broker.IntentResult:
			return &broker.IntentResult{Result: broker.Unstarted(err), Steps: []*broker.IntentStep{}}, fault.From(err)
		}
		return nil, fault.From(err)
	}
	op.prepare = func(encoded []byte) (func(context.Context, session) (any, error), error) {
		var request Request
		return func(ctx context.Context, s session) (any, error) {
			response, err := do(s, ctx, request)
			switch {
			case err == nil:
				return response, nil
			case op.Runs && response != nil:
				return response, fault.From(err)
			}
			return op.failed(err)
		}, Decode(encoded, op.RequestSchema(), &request)
	}
	return &op
}

// Failed is the response of an operation that was not admitted. It is nil unless the operation Runs.
func (op *Operation) Failed(err error) any {
	response, _ := op.failed(err)
	return response
}

// Lookup finds an operation by its name.
func Lookup(name string) (*Operation, error) {
	if i := slices.IndexFunc(Table(), func(op *Operation) bool { return op.Name == name }); i >= 0 {
		return Table()[i], nil
	}
	var names []string
	for _, op := range Table() {
		names = append(names, op.Name)
	}
	return nil, fault.New(UnknownOperation, "there is no operation %.80q", name).WithHint("the operations are %s", strings.Join(names, ", "))
}
