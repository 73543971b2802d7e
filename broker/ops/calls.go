package ops

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

// Terms are what every request that runs something can give.
type Terms struct {
	// Input reaches the guest as the very bytes that were sent.
	Input          json.RawMessage  `json:"input,omitempty"`
	Grants         authority.Grants `json:"grants,omitzero"`
	Limits         authority.Limits `json:"limits,omitzero"`
	RunID          string           `json:"runId,omitempty"`
	ThreadID       string           `json:"threadId,omitempty"`
	IdempotencyKey string           `json:"idempotencyKey,omitempty"`
}

// ExecuteRequest is the request of execute and of plan. A request cannot set a
// Target's Actor, Pins or Describe.
type ExecuteRequest struct {
	broker.Target
	Args []string `json:"args,omitempty"`
	// Stdin and StdinBytes are for a command that reads something other than JSON.
	Stdin      string `json:"stdin,omitempty"`
	StdinBytes []byte `json:"stdinBase64,omitempty"`
	Terms
}

func (t *Terms) bulk() setters {
	return setters{"input": func(value []byte) error { //nolint:unparam // other setters can fail
		t.Input = bytes.Clone(value)
		return nil
	}}
}

func (r *ExecuteRequest) bulk() setters {
	all := r.Terms.bulk()
	all["stdin"] = func(value []byte) error { //nolint:unparam // other setters can fail
		r.Stdin = string(unquote(value))
		return nil
	}
	all["stdinBase64"] = func(value []byte) (err error) {
		r.StdinBytes, err = base64.StdEncoding.AppendDecode([]byte{}, unquote(value))
		return err
	}
	return all
}

// IntentRequest is the request of need and of compose.
type IntentRequest struct {
	Text string `json:"text"`
	Terms
}

// MineRequest is the request of mine.
type MineRequest struct {
	broker.Target
	Query string `json:"query,omitempty"`
	Limit int    `json:"limit,omitempty"`
}

// target is what was asked for, in the caller's name and on the operator's terms.
func (s session) target(asked broker.Target) broker.Target {
	asked.Actor, asked.Runtime = s.Actor, cmp.Or(asked.Runtime, s.config.Runtime)
	asked.Offline, asked.Locked = asked.Offline || s.config.Offline, asked.Locked || s.config.Locked
	return asked
}

// call gives the guest none of this process's streams.
func (s session) call(target broker.Target, terms Terms) (broker.Call, error) {
	const mostGrants = 256
	if g := terms.Grants; len(g.Mounts)+len(g.Net)+len(g.Env)+len(g.Secrets) > mostGrants {
		return broker.Call{}, fault.New(fault.TooLarge, "grants has over %d entries", mostGrants)
	}
	limits, err := within(terms.Limits, s.config.Most)
	if string(terms.Input) == "null" {
		terms.Input = nil
	}
	s.reached("resolving and fetching")
	return broker.Call{
		Target: s.target(target), Input: terms.Input, Grants: terms.Grants, Limits: limits,
		RunID: terms.RunID, ThreadID: terms.ThreadID, IdempotencyKey: terms.IdempotencyKey,
		Planned: func() { s.reached("authorizing and running") },
		Approver: func(ctx context.Context, plan *broker.Plan) (*receipts.Approval, error) {
			return s.ask(ctx, []*broker.Plan{plan})
		},
	}, err
}

func (s session) executeCall(request ExecuteRequest) (broker.Call, error) {
	call, err := s.call(request.Target, request.Terms)
	call.Args = request.Args
	for _, stdin := range [][]byte{[]byte(request.Stdin), request.StdinBytes} {
		if len(stdin) > 0 && call.Input != nil {
			return call, fault.New(fault.Usage, "give only one of input, stdin and stdinBase64")
		} else if len(stdin) > 0 {
			call.Input = stdin
		}
	}
	return call, err
}

func (s session) execute(ctx context.Context, request ExecuteRequest) (*broker.Result, error) {
	call, err := s.executeCall(request)
	if err != nil {
		return nil, err
	}
	return s.broker.Run(ctx, call)
}

func (s session) plan(ctx context.Context, request ExecuteRequest) (*broker.Plan, error) {
	call, err := s.executeCall(request)
	if err != nil {
		return nil, err
	}
	plan, err := s.broker.Plan(ctx, call)
	if err == nil {
		for i, obstacle := range plan.Obstacles {
			// The broker's hint offers a flag that only the command line has.
			if obstacle.Code == fault.ApprovalRequired {
				plan.Obstacles[i] = obstacle.WithHint("make the call, and have its receipt approved with `cap approve`")
			}
		}
	}
	return plan, err
}

func (s session) inspect(ctx context.Context, target broker.Target) (*broker.Inspection, error) {
	return s.broker.Inspect(ctx, s.target(target))
}

func (s session) mine(ctx context.Context, request MineRequest) (*broker.Mining, error) {
	limit, err := pageSize(request.Limit)
	if err != nil {
		return nil, err
	}
	return s.broker.Mine(ctx, s.target(request.Target), request.Query, limit)
}

func (s session) search(ctx context.Context, query broker.FindQuery) (*broker.Found, error) {
	if _, err := pageSize(query.Limit); err != nil {
		return nil, err
	}
	query.Offline = query.Offline || s.config.Offline
	return s.broker.Find(ctx, query)
}

// Ability gives the contract of an ability's id, for the operator's own use.
func (s *Service) Ability(ctx context.Context, id string) (*broker.Ability, error) {
	return s.broker.Ability(ctx, broker.AbilityQuery{ID: id, Offline: s.config.Offline})
}

func (s session) need(ctx context.Context, request IntentRequest) (*broker.IntentResult, error) {
	return s.intend(ctx, request, s.broker.Need)
}

func (s session) compose(ctx context.Context, request IntentRequest) (*broker.IntentResult, error) {
	return s.intend(ctx, request, s.broker.Compose)
}

func (s session) intend(ctx context.Context, request IntentRequest, do func(context.Context, broker.Intent) (*broker.IntentResult, error)) (*broker.IntentResult, error) {
	call, err := s.call(broker.Target{}, request.Terms)
	if err != nil {
		return nil, err
	}
	result, err := do(ctx, broker.Intent{Text: request.Text, Call: call, Approver: s.ask})
	if err == nil {
		return result, nil
	}
	if result.Error.Code == fault.ApprovalRequired && result.Receipt != nil && strings.Contains(result.Error.Hint, "--approve") {
		result.Error = result.Error.WithHint("have each refused step approved, as in `cap approve %s --standing 1h`, and make the call again", result.Receipt.ID)
	}
	return result, result.Error
}

func pageSize(limit int) (int, error) {
	const usual, most = 50, 1000
	if limit < 0 || limit > most {
		return 0, fault.New(fault.Usage, "limit is not between 1 and %d", most)
	}
	return cmp.Or(limit, usual), nil
}
