package receipts

import (
	"encoding/json"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/workload"
)

// Version is the Capability receipt envelope that Receipt extends.
const Version = "1.0"

// State is how an attempt ended. The empty state is invalid.
type State string

// The states of an attempt.
const (
	Completed State = "completed"
	Failed    State = "failed"
	Rejected  State = "rejected"
	Cancelled State = "cancelled"
	// Unknown is for a run that could change the world and whose end was not
	// established. The broker never retries it.
	Unknown State = "unknown"
)

// Reason is why an attempt did not complete. Besides these, it can be an
// isolation.Ending, a workload.ExceptionKind or a fault.Code.
type Reason string

// The reasons that the registry itself establishes.
const (
	ExitStatus  Reason = "exit_status"  // the guest exited with a status other than 0
	OutputLimit Reason = "output_limit" // the guest wrote more than it was allowed
	Interrupted Reason = "interrupted"  // the broker was stopped or died
)

// Receipt is the one record of one attempt. It holds no payload and no secret.
type Receipt struct {
	Version           string              `json:"receiptVersion"`
	BinderID          string              `json:"binderId"`
	Substrate         string              `json:"substrate"`
	Locator           string              `json:"locator"`
	ImmutableArtifact string              `json:"immutableArtifact"`
	Status            string              `json:"status"`
	StartedAt         time.Time           `json:"startedAt"`
	EndedAt           time.Time           `json:"endedAt"`
	Authority         authority.Authority `json:"authority"`
	Evidence          []string            `json:"evidence"`
	// Isolation names the backend. It is absent if none was asked to run.
	Isolation string `json:"isolation,omitempty"`
	// Standby is "prepared" if the sandbox was made ahead of the call, and
	// "preloaded" if the artifact had also been started in it.
	Standby         string          `json:"standby,omitempty"`
	UpstreamReceipt json.RawMessage `json:"upstreamReceipt,omitempty"`
	Error           string          `json:"error,omitempty"`

	ID       string `json:"id"`
	State    State  `json:"state"`
	Reason   Reason `json:"reason,omitempty"`
	ExitCode *int   `json:"exitCode,omitempty"`

	Actor    string    `json:"actor"`
	Approval *Approval `json:"approval,omitempty"`
	// Policy is absent only if the call was malformed before policy was asked.
	Policy   *Decision `json:"policy,omitempty"`
	RunID    string    `json:"runId,omitempty"`
	ThreadID string    `json:"threadId,omitempty"`

	// ScopeDigest covers the actor, binding, signers, grants and limits: what a
	// standing approval is for. CallDigest adds the arguments and input.
	ScopeDigest digest.Digest `json:"scopeDigest,omitempty"`
	CallDigest  digest.Digest `json:"callDigest,omitempty"`
	Idempotency *Idempotency  `json:"idempotency,omitempty"`

	// Ability is the contract that the call was held to, if any.
	Ability *Ability `json:"ability,omitempty"`

	BindingDigest digest.Digest        `json:"bindingDigest"`
	Source        workload.Origin      `json:"source,omitzero"`
	ResolvedAt    time.Time            `json:"resolvedAt"`
	Symbol        string               `json:"symbol,omitempty"`
	Materials     []workload.Material  `json:"materials"`
	Provenance    []observe.Provenance `json:"provenance,omitempty"`

	// InputDigest is of a call's input, or of what was sent to a command's
	// stdin. OutputDigest is of a call's result, or of a command's stdout.
	InputDigest  digest.Digest `json:"inputDigest,omitempty"`
	OutputDigest digest.Digest `json:"outputDigest,omitempty"`
	// Streams has "args", "input", "stdin", "stdout", "stderr" and "result",
	// for those that there were. Each word of args is followed by a NUL.
	Streams map[string]observe.Bytes `json:"streams,omitempty"`

	Grants   Grants           `json:"grants"`
	Limits   authority.Limits `json:"limits"`
	Observed Observed         `json:"observed"`
	Controls observe.Controls `json:"controls,omitempty"`
	Usage    *observe.Usage   `json:"usage,omitempty"`
}

// Conclude sets the state, and the envelope's status that follows from it.
func (r *Receipt) Conclude(state State, reason Reason, at time.Time) {
	r.State, r.Reason, r.EndedAt, r.Status = state, reason, at.UTC(), "failed"
	if at.Before(r.StartedAt) { // the clock was set back meanwhile
		r.EndedAt = r.StartedAt
	}
	if state == Completed {
		r.Status = "succeeded"
	}
}

// Approval is who allowed a call that needed it.
type Approval struct {
	Approver string `json:"approver"`
	// Method is ByFlag, ByPrompt, BySingle or ByStanding.
	Method string `json:"method"`
	// ID is that of a stored approval.
	ID string `json:"id,omitempty"`
}

// Ability identifies a contract of an index.
type Ability struct {
	ID      string        `json:"id"`
	Version string        `json:"version"`
	Digest  digest.Digest `json:"digest"`
}

// Decision is what policy answered.
type Decision struct {
	// Answer is "allow", "needs_approval" or "deny".
	Answer string `json:"answer"`
	// Digest is of the policy's text, and Rules names the rules that decided.
	Digest digest.Digest `json:"digest"`
	Rules  []string      `json:"rules,omitempty"`
}

// Idempotency ties a run to its caller's key, which is the actor's own.
type Idempotency struct {
	Key string `json:"key"`
	// RequestDigest covers the call as it was asked for, before any name was resolved.
	RequestDigest digest.Digest `json:"requestDigest"`
	// StdinEnded says that the run took all of stdin, so a repeat with more is another call.
	StdinEnded bool `json:"stdinEnded,omitempty"`
}

// Grants is what was allowed.
type Grants struct {
	Mounts []authority.Mount       `json:"mounts,omitempty"`
	Net    []authority.Destination `json:"net,omitempty"`
	// Env holds names only, and Secrets references only.
	Env     []string           `json:"env,omitempty"`
	Secrets []authority.Secret `json:"secrets,omitempty"`
}

// GrantsOf leaves out the values of variables.
func GrantsOf(g authority.Grants) Grants {
	return Grants{Mounts: g.Mounts, Net: g.Net, Env: g.Variables(), Secrets: g.Secrets}
}

// Observed is what the guest was seen to do with its grants.
type Observed struct {
	Files []observe.FileChange `json:"files,omitempty"`
	// FilesOmitted counts the changes past the most that a receipt lists.
	FilesOmitted int               `json:"filesOmitted,omitempty"`
	Hosts        []observe.Contact `json:"hosts,omitempty"`
	// HostsOmitted counts the attempts on destinations past the most that are listed.
	HostsOmitted int `json:"hostsOmitted,omitempty"`
}
