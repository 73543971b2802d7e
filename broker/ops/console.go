package ops

import (
	"context"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts/ledger"
)

// These are for the console, which needs more than the table's rows. They hold a
// caller to its role and to the operator's terms, as those do.

func (s *Service) as(caller Caller, doing string, roles ...Role) (session, error) {
	if !slices.Contains(roles, caller.Role) {
		return session{}, fault.New(Forbidden, "the role %q may not %s", caller.Role, doing).WithHint("it is for %v", roles)
	}
	return session{s, caller}, s.CheckActor(caller.Actor)
}

// InTurn does slow work in one of the queue's turns.
func (s *Service) InTurn(ctx context.Context, work func() error) error {
	if err := s.queue.join(0); err != nil {
		return err
	}
	defer s.queue.leave(0)
	if err := s.queue.await(ctx, Caller{}); err != nil {
		return err
	}
	defer s.queue.endTurn()
	return work()
}

// Oversee opens the whole log, if the caller's role and policy let it be read.
func (s *Service) Oversee(caller Caller) (*broker.Audit, error) {
	if _, err := s.as(caller, "read the whole log", Approver, Auditor); err != nil {
		return nil, err
	}
	return s.broker.Audit(caller.Actor)
}

// Summary counts receipts in UTC. An agent's covers only its own.
func (s *Service) Summary(ctx context.Context, caller Caller, filter ledger.Filter) (*ledger.Summary, error) {
	as, err := s.as(caller, "read receipts", Agent, Approver, Auditor)
	if err != nil {
		return nil, err
	}
	log, err := as.log()
	if err != nil {
		return nil, err
	}
	if caller.Role == Agent {
		return log.SummarizeOwn(ctx, caller.Actor, filter, time.Now().UTC())
	}
	return log.Summarize(ctx, filter, time.Now().UTC())
}

// Verdict says what came of a call that asked for approval. An agent learns only of its own.
func (s *Service) Verdict(caller Caller, receiptID string) (ledger.Verdict, error) {
	as, err := s.as(caller, "read receipts", Agent, Approver, Auditor)
	if err != nil {
		return ledger.Verdict{}, err
	}
	log, err := as.log()
	if err != nil {
		return ledger.Verdict{}, err
	}
	entry, err := as.entry(log, receiptID)
	if err != nil {
		return ledger.Verdict{}, err
	}
	return log.Verdict(entry.Receipt)
}

// Abilities lists what search ranks, and is open to the same roles.
func (s *Service) Abilities(ctx context.Context, caller Caller, refresh bool) (*broker.AbilityList, error) {
	if _, err := s.as(caller, "list abilities", Agent, Approver, Auditor); err != nil {
		return nil, err
	}
	if refresh && s.config.Offline {
		return nil, fault.New(fault.Offline, "this server is offline, so it asks no index")
	}
	return s.broker.Abilities(ctx, broker.AbilityQuery{Offline: s.config.Offline, Refresh: refresh})
}

// Install is the broker's, in an approver's name.
func (s *Service) Install(ctx context.Context, caller Caller, id string, shown digest.Digest) (installed *broker.Ability, err error) {
	as, err := s.as(caller, "install an ability", Approver)
	if err != nil {
		return nil, err
	}
	err = s.InTurn(ctx, func() (err error) {
		installed, err = s.broker.Install(ctx, as.target(broker.Target{Locator: id}), shown)
		return err
	})
	return installed, err
}
