package ops_test

import (
	"testing"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

func TestRefusingAndRevokingAreHeldToRoleAndPolicy(t *testing.T) {
	s := serve(t, ops.Config{})
	first, second := byID(s.execute(fault.ApprovalRequired, bot, granted).Receipt.ID), byID(s.execute(fault.ApprovalRequired, bot, granted).Receipt.ID)
	if refusal := s.expect("", alice, "refuse", first).(*receipts.Refusal); refusal.Approver != "alice" {
		t.Errorf("the refusal is %+v", refusal)
	}
	s.expect(fault.Conflict, alice, "approve", first)
	revoke := `{"approvalId":"` + s.expect("", alice, "approve", second).(*broker.Approval).ID + `"}`
	for operation, request := range map[string]string{"refuse": second, "revoke": revoke} {
		s.expect(ops.Forbidden, bot, operation, request)
		s.expect(ops.Forbidden, ops.Caller{Actor: "alice", Role: ops.Auditor}, operation, request)
		s.expect(fault.PolicyDenied, ops.Caller{Actor: "mallory", Role: ops.Approver}, operation, request)
	}
	s.expect("", alice, "revoke", revoke)
	s.execute(fault.ApprovalRequired, bot, granted)
}
