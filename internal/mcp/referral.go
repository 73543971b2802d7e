package mcp

import (
	"context"
	"fmt"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
)

// Over HTTP, whatever answers an elicitation holds the agent's token, so its yes
// proves nothing. The call is referred to an approver's page, and only the log
// says what was decided there.

const (
	// verdictPatience is under the minute after which common clients give a call up.
	verdictPatience = 50 * time.Second
	// Other processes approve too, so the log is polled.
	verdictPoll = 200 * time.Millisecond
)

// referral is a receipt that waits for an approver, and the page to decide it on.
type referral struct{ receiptID, page string }

// refer puts the pages in the hint of a run that needs approval.
func (h Hooks) refer(response any, err error) (referrals []referral, advice string) {
	if h.ApprovalPage == nil || !fault.Is(err, fault.ApprovalRequired) {
		return nil, ""
	}
	var result *broker.Result
	var all []*receipts.Receipt
	switch typed := response.(type) {
	case *broker.Result:
		result, all = typed, []*receipts.Receipt{typed.Receipt}
	case *broker.IntentResult:
		result = typed.Result
		for _, step := range typed.Steps {
			all = append(all, step.Receipt)
		}
	}
	var pages []string
	for _, r := range all {
		if r != nil && r.Reason == receipts.Reason(fault.ApprovalRequired) {
			pages = append(pages, h.ApprovalPage(r.ID))
			referrals = append(referrals, referral{r.ID, pages[len(pages)-1]})
		}
	}
	if len(pages) == 0 {
		return nil, ""
	}
	advice = "An approver can decide at " + strings.Join(pages, " and ")
	result.Error = result.Error.WithHint("%s. %s", result.Error.Hint, advice)
	return referrals, advice
}

func opensLinks(client *sdk.ClientCapabilities) bool {
	return client != nil && client.Elicitation != nil && client.Elicitation.URL != nil
}

func (r referral) link() *sdk.ElicitParams {
	return &sdk.ElicitParams{
		Mode: "url", URL: r.page,
		Message: "An agent's call needs approval. Open this page as an approver, or pass it to one, to read the call and decide.",
	}
}

// awaitVerdict reports whether the call is now approved. If it is not, it says why in the refusal.
func (s *Server) awaitVerdict(ctx context.Context, caller ops.Caller, q *question, reply *sdk.ElicitResult) bool {
	if reply.Action != "accept" {
		return false
	}
	caller.Progress("waiting for an approver")
	ctx, cancel := context.WithTimeout(ctx, verdictPatience)
	defer cancel()
	for {
		verdict, err := s.service.Verdict(caller, q.referral.receiptID)
		switch {
		case err != nil:
			return false
		case verdict.Refusal != nil:
			q.tell(fmt.Sprintf("%s refused the call, with the note %q. Do not repeat it unless the user tells you to.", verdict.Refusal.Approver, verdict.Refusal.Note))
			return false
		case verdict.Approval != nil:
			return verdict.Approval.State == ledger.Active
		}
		select {
		case <-ctx.Done():
			q.tell("No approver has decided yet. Repeat exactly this call once one has.")
			return false
		case <-time.After(verdictPoll):
		}
	}
}
