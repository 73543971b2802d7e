package registry

import (
	"slices"

	"github.com/capbroker/capbroker/receipts"
)

// MayPrompt reports whether policy would honour a person's yes to each of these
// plans that needs one, so that nobody is asked in vain.
func (r *Registry) MayPrompt(approver string, plans []*Plan) bool {
	return !slices.ContainsFunc(plans, func(p *Plan) bool {
		if len(p.ApprovalReasons) == 0 {
			return false
		}
		decision, err := r.mayApprove(approver, receipts.ByPrompt, 0, p.receipt)
		return err != nil || decision.Err() != nil
	})
}
