package ledger

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

// The states of a stored approval.
const (
	Active  = "active"
	Spent   = "spent"
	Revoked = "revoked"
	Expired = "expired"
	// Postdated was made at a time that the clock has yet to reach, and counts from then.
	Postdated = "postdated"
)

// Approval is a stored approval as it stands.
type Approval struct {
	receipts.StoredApproval
	State string `json:"state"`
}

// An approval's id starts with this much of the digest that it covers, so a call
// finds its approvals in the index of ids.
const coversPrefix = 8

// Approve gives an approval its id and appends it, unless its call has been refused.
// An approver who repeats a single-use one, as a retry does, allows no second run.
func (l *Ledger) Approve(approval receipts.StoredApproval) (*Approval, error) {
	if approval.Covers.Validate() != nil || approval.Method != receipts.BySingle && approval.Method != receipts.ByStanding {
		return nil, fault.New(fault.Usage, "an approval needs a digest to cover, and is single or standing")
	}
	approval.ID = approval.Covers.Encoded()[:coversPrefix] + receipts.NewID()[coversPrefix:]
	given := &Approval{approval, Active}
	err := l.writeFacts(func(tx querier, h *head) error {
		if refused, err := hasFact(tx, receipts.KindRefusal, approval.ReceiptID); refused || err != nil {
			return cmp.Or[error](err, fault.New(fault.Conflict, "call %s has just been refused", approval.ReceiptID).WithHint("have the call made again, and approve the new receipt"))
		}
		twins, err := l.approvals(tx, approval.ID[:coversPrefix], func(earlier *Approval) bool {
			return approval.Method == receipts.BySingle && earlier.Covers == approval.Covers && earlier.ReceiptID == approval.ReceiptID &&
				earlier.Approver == approval.Approver && (Outstanding(earlier.State) || earlier.State == Spent)
		})
		if err == nil {
			twins, err = l.revokePostdated(tx, h, twins)
		}
		switch {
		case err != nil:
			return err
		case len(twins) == 0:
			return l.appendFact(tx, h, receipts.KindApproval, approval.ID, approval)
		case twins[0].State == Spent:
			return fault.New(fault.Conflict, "%s approved call %s, and it has run", approval.Approver, approval.ReceiptID).
				WithHint("have the call made again, and approve the new receipt")
		}
		given = twins[0]
		return nil
	})
	if err != nil {
		return nil, err
	}
	return given, nil
}

// revokePostdated keeps an approval that is given again from allowing a second run
// when the first one's time comes. It returns the others.
func (l *Ledger) revokePostdated(tx querier, h *head, twins []*Approval) (others []*Approval, _ error) {
	for _, twin := range twins {
		if twin.State != Postdated {
			others = append(others, twin)
		} else if err := l.revoke(tx, h, twin, twin.Approver); err != nil {
			return nil, err
		}
	}
	return others, nil
}

// Covering lists the active approvals of a digest, those that expire first first.
// Only Begin settles which of several racing calls gets a single-use one.
func (l *Ledger) Covering(covers digest.Digest) ([]*Approval, error) {
	found, err := l.approvals(l.facts(), covers.Encoded()[:coversPrefix], func(a *Approval) bool { return a.Covers == covers && a.State == Active })
	slices.SortFunc(found, func(a, b *Approval) int { return a.ExpiresAt.Compare(b.ExpiresAt) })
	return found, l.explain(err)
}

// Approvals lists the outstanding approvals, or all, newest first.
func (l *Ledger) Approvals(all bool) ([]*Approval, error) {
	found, err := l.approvals(l.db, "", func(a *Approval) bool { return all || Outstanding(a.State) })
	slices.SortFunc(found, func(a, b *Approval) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return found, l.explain(err)
}

// approvals checks the signatures only of those that it returns: leaving one out is safe.
func (l *Ledger) approvals(in querier, idPrefix string, wanted func(*Approval) bool) (found []*Approval, err error) {
	rows, err := storedFacts[receipts.StoredApproval](in, receipts.KindApproval, idPrefix)
	if err != nil {
		return nil, err
	}
	for _, r := range rows {
		approval := &Approval{StoredApproval: r.fact}
		if approval.State, err = l.stateOf(in, approval.StoredApproval); err != nil {
			return nil, err
		}
		if !wanted(approval) {
			continue
		}
		if _, err := l.authenticate(r.row); err != nil {
			return nil, err
		}
		found = append(found, approval)
	}
	return found, nil
}

func (l *Ledger) stateOf(in querier, approval receipts.StoredApproval) (string, error) {
	if spent, err := hasFact(in, receipts.KindSpending, approval.ID); spent || err != nil {
		return Spent, err
	}
	if revoked, err := hasFact(in, receipts.KindRevocation, approval.ID); revoked || err != nil {
		return Revoked, err
	}
	return l.stateInTime(in, receipts.KindApproval, approval.ID, approval.CreatedAt, approval.ExpiresAt)
}

// FindApproval returns the one approval whose id starts with idPrefix.
func (l *Ledger) FindApproval(idPrefix string) (*Approval, error) {
	approval, err := l.findApproval(l.facts(), idPrefix)
	return approval, l.explain(err)
}

func (l *Ledger) findApproval(in querier, idPrefix string) (*Approval, error) {
	idPrefix = strings.ToLower(strings.TrimSpace(idPrefix))
	found, err := l.approvals(in, idPrefix, func(*Approval) bool { return idPrefix != "" })
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, fault.New(fault.NotFound, "no approval id starts with %.80q", idPrefix).WithHint("`cap approvals list` shows the ids")
	case len(found) > 1:
		return nil, fault.New(fault.Usage, "more than one approval id starts with %q", idPrefix).WithHint("give more of the id")
	}
	return found[0], nil
}

// Revoke ends an approval, unless it is already spent or revoked, and returns it as it then stands.
func (l *Ledger) Revoke(id, actor string) (approval *Approval, err error) {
	err = l.writeFacts(func(tx querier, h *head) error {
		if approval, err = l.findApproval(tx, id); err != nil || approval.State == Spent || approval.State == Revoked {
			return err
		}
		return l.revoke(tx, h, approval, actor)
	})
	return approval, err
}

func (l *Ledger) revoke(tx querier, h *head, approval *Approval, actor string) error {
	approval.State = Revoked
	return l.appendFact(tx, h, receipts.KindRevocation, approval.ID,
		receipts.Revocation{ApprovalID: approval.ID, Actor: actor, At: time.Now().UTC()})
}

// useApproval checks an intent's stored approval, if it has one, and spends a single-use one.
func (l *Ledger) useApproval(tx querier, h *head, intent *receipts.Receipt) error {
	if intent.Approval == nil || intent.Approval.ID == "" {
		return nil
	}
	approval, err := l.findApproval(tx, intent.Approval.ID)
	if err != nil {
		return err
	}
	covers := intent.CallDigest
	if approval.Method == receipts.ByStanding {
		covers = intent.ScopeDigest
	}
	if approval.Covers != covers {
		approval.State = "for another call"
	}
	if approval.State != Active {
		return fault.New(fault.ApprovalRequired, "approval %s is %s", approval.ID, approval.State)
	}
	if approval.Method == receipts.ByStanding {
		return nil
	}
	return l.appendFact(tx, h, receipts.KindSpending, approval.ID,
		receipts.Spending{ApprovalID: approval.ID, ReceiptID: intent.ID, At: time.Now().UTC()})
}
