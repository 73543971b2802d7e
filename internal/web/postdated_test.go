package web

import (
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/receipts"
)

func TestAPostdatedApprovalIsShownAndCanBeRevoked(t *testing.T) {
	s, later := newSite(t, broker.Config{}, ""), time.Now().AddDate(1, 0, 0)
	log, err := s.broker.Parts().Registry.OpenLedger()
	s.ok(err)
	approval, err := log.Approve(receipts.StoredApproval{Method: receipts.ByStanding, Covers: digest.FromString("call"), CreatedAt: later, ExpiresAt: later.Add(time.Hour)})
	s.ok(err)
	kim, revoke := s.as("kim", "approver"), "approvals/"+approval.ID+"/revoke"
	kim.get(200, "approvals").has("postdated", revoke)
	kim.post(200, revoke, nil).has("Revoked.").lacks("postdated")
}
