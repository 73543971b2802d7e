package ops

import (
	"context"
	"strings"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

// Role is what a caller is let in to do. Policy is asked as well. The empty role may do nothing.
type Role string

// The roles.
const (
	Agent    Role = "agent"    // makes calls, and reads its own receipts
	Approver Role = "approver" // approves refused calls, and reconciles
	Auditor  Role = "auditor"  // reads every receipt
)

// Caller is who is asking. It comes from the connection, never from a request.
type Caller struct {
	// Actor is neither empty nor the local user.
	Actor string
	Role  Role

	// Ask, if set, says whether a person approves a call, or each step of a chain.
	// It is used only if policy would honour the answer. It runs in one of the
	// queue's turns, so it should not wait long.
	Ask func(ctx context.Context, plans []*broker.Plan) (bool, error)
	// AsksLocalUser says that the person is the local user. Otherwise an answer is the actor's own.
	AsksLocalUser bool
	// Progress, if set, is told in a few words of each stage that the work reaches.
	Progress func(stage string)
}

// CheckActor refuses a name that policy would take for the local user.
func (s *Service) CheckActor(name string) error {
	if name = strings.TrimSpace(name); name == "" || name == s.parts.LocalUser {
		return fault.New(Forbidden, "a caller cannot be nameless or have the local user's name").WithHint("give it a name of its own")
	}
	return nil
}

func (c Caller) reached(stage string) {
	if c.Progress != nil {
		c.Progress(stage)
	}
}

// ask is a broker.ChainApprover for the caller's person.
func (s session) ask(ctx context.Context, plans []*broker.Plan) (*receipts.Approval, error) {
	person := s.Actor
	if s.AsksLocalUser {
		person = s.parts.LocalUser
	}
	if s.Ask == nil || !s.parts.Registry.MayPrompt(person, plans) {
		return nil, nil
	}
	if approved, err := s.Ask(ctx, plans); !approved || err != nil {
		return nil, err
	}
	return &receipts.Approval{Approver: person}, nil
}
