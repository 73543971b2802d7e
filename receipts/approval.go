package receipts

import (
	"time"

	"github.com/opencontainers/go-digest"
)

// The kinds of record besides receipts. Each one's id is its kind, a hyphen and
// the id of its subject, so the log can hold only one for each subject.
const (
	KindApproval       = "approval"       // a StoredApproval
	KindSpending       = "spending"       // a Spending, of a single-use approval
	KindRevocation     = "revocation"     // a Revocation, of an approval
	KindClaim          = "claim"          // a Claim, of an actor's idempotency key
	KindReconciliation = "reconciliation" // a Reconciliation, of a receipt
)

// The methods of an Approval.
const (
	ByFlag     = "flag"     // the caller gave it with the call
	ByPrompt   = "prompt"   // a person answered while the call waited
	BySingle   = "single"   // a stored approval of that one call
	ByStanding = "standing" // a stored approval of any input
)

// StoredApproval allows a call that was refused, or any like it if it is standing.
type StoredApproval struct {
	ID string `json:"id"`
	// Method is BySingle or ByStanding.
	Method   string `json:"method"`
	Approver string `json:"approver"`
	// Covers is the refused call's CallDigest, or its ScopeDigest if standing.
	Covers    digest.Digest `json:"covers"`
	CreatedAt time.Time     `json:"createdAt"`
	ExpiresAt time.Time     `json:"expiresAt"`

	// These repeat the refused call's receipt.
	ReceiptID         string        `json:"receiptId"`
	Actor             string        `json:"actor"`
	Locator           string        `json:"locator"`
	Symbol            string        `json:"symbol,omitempty"`
	ImmutableArtifact string        `json:"immutableArtifact"`
	BindingDigest     digest.Digest `json:"bindingDigest"`
}

// Spending ties a single-use approval to the one run that it started.
type Spending struct {
	ApprovalID string    `json:"approvalId"`
	ReceiptID  string    `json:"receiptId"`
	At         time.Time `json:"at"`
}

// Revocation ends an approval early.
type Revocation struct {
	ApprovalID string    `json:"approvalId"`
	Actor      string    `json:"actor"`
	At         time.Time `json:"at"`
}

// Claim ties an idempotency key to the one run that it started.
type Claim struct {
	Idempotency
	Actor     string `json:"actor"`
	ReceiptID string `json:"receiptId"`
}

// Reconciliation is the outcome that someone established for an Unknown run.
type Reconciliation struct {
	ReceiptID string `json:"receiptId"`
	// State is Completed or Failed.
	State State     `json:"state"`
	Note  string    `json:"note,omitempty"`
	Actor string    `json:"actor"`
	At    time.Time `json:"at"`
}
