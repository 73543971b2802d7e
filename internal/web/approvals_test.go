package web

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

func TestAnApprovalRunsOneCall(t *testing.T) {
	s := newSite(t, broker.Config{}, "")
	id, kim := s.ask("A b").Receipt.ID, s.as("kim", "approver")
	kim.get(200, "approvals/"+id).has(`{"text":"A b"}`, "MODE=fast").lacks("invisible")
	kim.post(200, "approvals/"+id+"/approve", once()).has("Approved.", "Nothing is waiting", "one run")
	kim.post(409, "approvals/"+id+"/approve", once()).has("kim has already approved")
	kim.post(409, "approvals/"+id+"/refuse", nil).has("revoke the approval")
	if other, ran, again := s.ask("other"), s.ask("A b"), s.ask("A b"); other.Error == nil || again.Error == nil || ran.Error != nil || ran.Receipt.Approval.Approver != "kim" {
		t.Errorf("got %v, %v and %v", other.Error, ran.Error, again.Error)
	}
	kim.get(200, "approvals/"+id).has("The approval is spent")
	kim.post(409, "approvals/"+id+"/refuse", nil).has("has run")
}

func TestAStandingApprovalCanBeRevoked(t *testing.T) {
	s := newSite(t, broker.Config{}, "")
	kim := s.as("kim", "approver")
	kim.post(200, "approvals/"+s.ask("a").Receipt.ID+"/approve", url.Values{"method": {"standing"}, "seconds": {"900"}}).has("any input")
	revoke := "approvals/" + s.ask("b").Receipt.Approval.ID + "/revoke"
	s.as("ines", "auditor").post(403, revoke, nil)
	kim.post(200, revoke, nil).has("Revoked.")
	if !fault.Is(s.ask("c").Error, fault.ApprovalRequired) {
		t.Error("the approval still counts")
	}
}

func TestACallWaitsAgainOnceItsApproverHasLeft(t *testing.T) {
	s := newSite(t, broker.Config{}, "")
	s.as("kim", "approver").post(200, "approvals/"+s.ask("a").Receipt.ID+"/approve", once())
	_, err := s.broker.RevokeTokens("kim")
	s.ok(err)
	id, lee := s.ask("a").Receipt.ID, s.as("lee", "approver")
	lee.get(200, "approvals").has("approvals/" + id)
	lee.post(200, "approvals/"+id+"/approve", once())
}

func TestARefusalIsARecordAndClosesTheRequest(t *testing.T) {
	s := newSite(t, broker.Config{}, "")
	s.ask("a")
	id, kim := s.ask("a").Receipt.ID, s.as("kim", "approver")
	kim.post(200, "approvals/"+id+"/refuse", url.Values{"note": {"use <staging>"}}).has("Refused.", "Nothing is waiting")
	kim.post(409, "approvals/"+id+"/refuse", nil)
	if _, err := s.broker.Approve(broker.ApproveRequest{ReceiptID: id}); !fault.Is(err, fault.Conflict) {
		t.Errorf("approving it gave %v", err)
	}
	s.as("bot", "agent").get(200, "receipts/"+id).has("Refused</b> by kim", "use <staging>").lacks("<staging>")
	kim.post(200, "log/verify", nil).has("records verify", "<b>"+receipts.KindRefusal+"</b> use <staging>")
	kim.get(200, "approvals").lacks(id)
	again := s.ask("a").Receipt.ID
	kim.get(200, "approvals").has(again)
}

func TestRolesAndPolicyDecideWhoAnswers(t *testing.T) {
	s := newSite(t, broker.Config{}, `forbid (principal == Actor::"lee", action == Action::"approve", resource);
		forbid (principal == Actor::"ana", action == Action::"audit", resource);`)
	id := s.ask("Private Words").Receipt.ID
	ines, bot := s.as("ines", "auditor"), s.as("bot", "agent")
	for _, p := range []*person{ines, bot, s.as("lee", "approver")} {
		p.post(403, "approvals/"+id+"/approve", once())
		p.post(403, "approvals/"+id+"/refuse", nil)
	}
	ines.get(200, "approvals/"+id).lacks("Private Words", "Review this call")
	ana := s.stranger()
	ana.root = ana.post(403, "", url.Values{"token": {s.secret("ana", "approver")}}).has("policy denies reading the log").url
	for _, path := range []string{"approvals", "workflows", "backends", "log", "log/bundle", "receipts/" + id + "/attestation"} {
		bot.get(403, path)
		ana.get(403, path)
	}
	ines.get(200, "approvals").has(id)
}

func TestUnseenInputMustBeAcknowledged(t *testing.T) {
	s := newSite(t, broker.Config{}, "")
	id, kim := s.ask("a").Receipt.ID, s.as("kim", "approver")
	s.ok(os.Remove(filepath.Join(s.home, "pending", id)))
	kim.post(409, "approvals/"+id+"/approve", once())
	kim.get(200, "approvals/"+id).has("Not shown.", `name="unseen"`)
	kim.post(200, "approvals/"+id+"/approve", url.Values{"seconds": {"900"}, "unseen": {"yes"}}).has("Approved.")
}

func TestHiddenCharactersAreSpeltOut(t *testing.T) {
	s := newSite(t, broker.Config{}, "")
	kim := s.as("kim", "approver")
	id := s.run("bot\u2066", "a\u202eb\u200b\U000e0041\ufe0f\u3164\u00a0", map[string]string{"TO": "p\u0430ypal"}).Receipt.ID
	shown := kim.get(200, "approvals/"+id).has("invisible or direction-changing", `"TO=p\u0430ypal"`)
	for _, code := range []string{"2066", "202E", "200B", "E0041", "FE0F", "3164", "00A0"} {
		shown.has("<mark>U+" + code + "</mark>")
	}
	for _, path := range []string{"", "?actor=bot%E2%81%A6", "approvals", "approvals/" + id, "receipts/" + id} {
		if strings.ContainsAny(kim.get(200, path).source, "\u2066\u202e\u200b") {
			t.Errorf("%q holds a hidden character", path)
		}
	}
	for raw, want := range map[string]exact{"a\x00b": {"", `"a\x00b"`, 3, 1}, "\xff": {"", `"\xff"`, 1, 1}, "a\n\tb\n": {"a\n\tb\n", "", 5, 2}} {
		if got := exactly(raw); got != want {
			t.Errorf("%q is shown as %+v", raw, got)
		}
	}
}
