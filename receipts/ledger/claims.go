package ledger

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/capbroker/capbroker/receipts"
)

// ErrClaimed is Begin's error for an intent whose idempotency key another run has.
var ErrClaimed = errors.New("the idempotency key belongs to another run")

func claimSubject(actor, key string) string {
	return hexDigest(fmt.Appendf(nil, "%q %q", actor, key))[:48]
}

// Claim returns the run that has an actor's idempotency key, or nil.
func (l *Ledger) Claim(actor, key string) (*receipts.Claim, error) {
	claim, err := readFact[receipts.Claim](l, receipts.KindClaim, claimSubject(actor, key))
	return claim, l.explain(err)
}

func (l *Ledger) claimKey(tx querier, h *head, intent *receipts.Receipt) error {
	if intent.Idempotency == nil {
		return nil
	}
	subject := claimSubject(intent.Actor, intent.Idempotency.Key)
	if taken, err := hasFact(tx, receipts.KindClaim, subject); taken || err != nil {
		return cmp.Or(err, ErrClaimed)
	}
	return l.appendFact(tx, h, receipts.KindClaim, subject,
		receipts.Claim{Idempotency: *intent.Idempotency, Actor: intent.Actor, ReceiptID: intent.ID})
}
