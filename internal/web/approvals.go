package web

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
)

type approvalsView struct {
	Waiting []*ledger.Entry
	// More says that older calls wait too.
	More   bool
	Active []*ledger.Approval
}

func (v *visit) approvals() error {
	const mostWaiting = 200
	audit, err := v.service.Oversee(v.caller)
	if err != nil {
		return err
	}
	var view approvalsView
	if view.Waiting, err = audit.Pending(v.r.Context(), mostWaiting); err != nil {
		return err
	}
	if view.Active, err = audit.Log().Approvals(false); err != nil {
		return err
	}
	view.More = len(view.Waiting) == mostWaiting
	return v.show("approvals", "Approvals", view)
}

// waitingCount is for the frame of any page. A failure is left to the list to report.
func (v *visit) waitingCount() string {
	// An agent that repeats a refused call makes the count slow, and must not make every page so.
	const most, patience = 20, 250 * time.Millisecond
	ctx, cancel := context.WithTimeout(v.r.Context(), patience)
	defer cancel()
	audit, err := v.service.Oversee(v.caller)
	if err != nil {
		return ""
	}
	switch waiting, err := audit.Pending(ctx, most+1); {
	case err != nil:
		return "?"
	case len(waiting) > most:
		return fmt.Sprint(most, "+")
	case len(waiting) > 0:
		return strconv.Itoa(len(waiting))
	}
	return ""
}

type approvalView struct{ *broker.Refused }

func because(r *receipts.Receipt) string {
	return strings.TrimPrefix(r.Error, r.ImmutableArtifact+" needs approval: ")
}

// Hides reports whether anything that the caller wrote has a hidden character.
func (a approvalView) Hides() bool {
	r := a.Receipt
	written := []string{r.Locator, r.Symbol, fmt.Sprint(r.Grants)}
	if p := a.Payload; p != nil {
		written = slices.Concat(written, p.Args, slices.Collect(maps.Values(p.Env)), []string{string(p.Input), string(p.Stdin)})
	}
	return strings.ContainsFunc(strings.ReplaceAll(strings.Join(written, ""), "\r\n", ""), hidden)
}

// approval leads to the receipt if there is nothing here for the visitor to decide.
func (v *visit) approval() error {
	id := v.r.PathValue("id")
	verdict, err := v.service.Verdict(v.caller, id)
	if err != nil {
		return err
	}
	if v.caller.Role != ops.Approver || verdict != (ledger.Verdict{}) {
		return v.goTo("receipts/"+id, "")
	}
	refused, err := do[broker.Refused](v, "refused", ops.ReceiptRequest{ID: id})
	if err != nil {
		return err
	}
	return v.show("approval", "Approve a call", approvalView{refused})
}

func (v *visit) approve() error {
	refused, err := do[broker.Refused](v, "refused", ops.ReceiptRequest{ID: v.r.PathValue("id")})
	if err != nil {
		return err
	}
	seconds, err := strconv.ParseInt(v.field("seconds"), 10, 32)
	if err != nil {
		return fault.New(fault.Usage, "the form does not say how long the approval lasts")
	}
	// A form that is sent twice, or by two approvers, must not allow two runs.
	v.approving.Lock()
	defer v.approving.Unlock()
	verdict, err := v.service.Verdict(v.caller, refused.Receipt.ID)
	if err != nil {
		return err
	} else if verdict.Approval != nil {
		return fault.New(fault.Conflict, "%s has already approved this call", verdict.Approval.Approver)
	}
	if refused.Payload == nil && v.field("unseen") == "" {
		return fault.New(fault.Conflict, "the call's input is no longer kept").WithHint("open the call again")
	}
	approval, err := do[broker.Approval](v, "approve", ops.ApproveRequest{
		ID: refused.Receipt.ID, Standing: v.field("method") == receipts.ByStanding, LastsSeconds: int32(seconds),
	})
	if err != nil {
		return err
	}
	return v.goTo("approvals", fmt.Sprintf("Approved. The call runs when %s makes it again.", approval.Actor))
}

func (v *visit) refuse() error {
	if _, err := do[receipts.Refusal](v, "refuse", ops.RefuseRequest{ID: v.r.PathValue("id"), Note: v.field("note")}); err != nil {
		return err
	}
	return v.goTo("approvals", "Refused. The log has a record of it.")
}

func (v *visit) revoke() error {
	approval, err := do[broker.Approval](v, "revoke", ops.RevokeRequest{ApprovalID: v.r.PathValue("id")})
	if err != nil {
		return err
	}
	if approval.State != ledger.Revoked {
		return fault.New(fault.Conflict, "the approval has already been %s", approval.State)
	}
	return v.goTo("approvals", "Revoked. A run that has begun goes on.")
}
