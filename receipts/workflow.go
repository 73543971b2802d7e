package receipts

import (
	"time"

	"github.com/opencontainers/go-digest"
)

// The kinds of record that frame a workflow's receipts. A start with no end is of
// a workflow that is still running, or whose process died.
const (
	KindWorkflowStart = "workflow-start" // a WorkflowStart
	KindWorkflowEnd   = "workflow-end"   // a WorkflowEnd
)

// WorkflowRun is what both records say about one run of a workflow.
type WorkflowRun struct {
	ID string `json:"id"`
	// RunID is in the receipt of each step.
	RunID string `json:"runId"`
	Name  string `json:"name"`
	// Digest is of the whole file, as it was parsed.
	Digest digest.Digest `json:"digest"`
	// PlanDigest is of the compiled plan that was applied, if any. Digest is then
	// only what that plan says of its source.
	PlanDigest digest.Digest `json:"planDigest,omitempty"`
	DryRun     bool          `json:"dryRun,omitempty"`
}

// WorkflowStart is on disk before any step is bound.
type WorkflowStart struct {
	WorkflowRun
	Actor string `json:"actor"`
	// Inputs has the digest of each value.
	Inputs    map[string]digest.Digest `json:"inputs"`
	StepCount int                      `json:"stepCount"`
	At        time.Time                `json:"at"`
}

// WorkflowEnd is how a run of a workflow ended.
type WorkflowEnd struct {
	WorkflowRun
	State  State  `json:"state"`
	Reason Reason `json:"reason,omitempty"`
	// Steps are those that were tried or refused.
	Steps []WorkflowStep `json:"steps"`
	At    time.Time      `json:"at"`
}

// WorkflowStep is how one step ended.
type WorkflowStep struct {
	// Step counts from 1.
	Step   int    `json:"step"`
	Name   string `json:"name,omitempty"`
	State  State  `json:"state"`
	Reason Reason `json:"reason,omitempty"`
	// ReceiptID is empty for a step that was stopped before it was bound.
	ReceiptID string       `json:"receiptId,omitempty"`
	File      *FileDigests `json:"file,omitempty"`
}

// FileDigests is a file on each side of a step. A digest is empty where there was no file.
type FileDigests struct {
	Path   string        `json:"path"`
	Before digest.Digest `json:"before,omitempty"`
	After  digest.Digest `json:"after,omitempty"`
}
