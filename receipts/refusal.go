package receipts

import "time"

// KindRefusal is the kind of a Refusal. Its subject is the receipt.
const KindRefusal = "refusal"

// Refusal is an approver's no to a call that asked for approval. It settles that
// request only: the actor may ask again, and only policy can forbid a call for good.
type Refusal struct {
	ReceiptID string    `json:"receiptId"`
	Approver  string    `json:"approver"`
	Note      string    `json:"note,omitempty"`
	At        time.Time `json:"at"`
}
