package policy

import "testing"

func TestTokenRoles(t *testing.T) {
	const none = "forbid (principal, action, resource);"
	for _, c := range []struct {
		more, role, requester string
		approve, audit        Answer
	}{
		{"", "approver", "bot", Allow, Allow},
		{"", "approver", "kim", Deny, Allow},
		{"", "auditor", "bot", Deny, Allow},
		{"", "agent", "bot", Deny, Deny},
		{"", "", "bot", Deny, Deny},
		{none, "approver", "bot", Deny, Deny},
		{everything, "agent", "bot", Deny, Allow},
	} {
		rules := load(t, Default+c.more)
		kim := Actor{Name: "kim", Role: c.role}
		approve, _ := rules.Approve(Approval{Approver: kim, Requester: Actor{Name: c.requester}, Method: "single"}, Call{Digest: artifact})
		audit, _ := rules.Audit(kim)
		if approve.Answer() != c.approve || audit.Answer() != c.audit {
			t.Errorf("%+v: got %v and %v", c, approve, audit)
		}
	}
}
