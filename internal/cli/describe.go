package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
	"github.com/capbroker/capbroker/workload"
)

func writeInspection(out io.Writer, b *broker.Inspection) {
	t := newTable(out)
	defer t.end()
	t.field("locator", b.Locator)
	t.field("artifact", b.ImmutableArtifact)
	t.field("resolved", moment(b.CreatedAt))
	t.field("effects", effects(b.Authority.Effects))
	t.field("calls", b.Workload.Symbol)
	t.field("with", materials(b.Materials)...)
	t.field("provenance", provenance(b.Provenance)...)
	for _, key := range slices.Sorted(maps.Keys(b.Metadata)) {
		t.field(key, metadataLines(b.Metadata[key])...)
	}
	t.field("evidence", b.Evidence...)
}

func metadataLines(value any) (lines []string) {
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	for _, item := range list {
		if item != nil {
			lines = append(lines, shorten(plain(item), 200))
		}
	}
	return lines
}

func writePlan(out io.Writer, plan *broker.Plan) {
	t := newTable(out)
	defer t.end()
	t.field("actor", plan.Actor)
	t.field("artifact", plan.Binding.ImmutableArtifact)
	t.field("with", materials(plan.Binding.Materials)...)
	t.field("provenance", provenance(plan.Provenance)...)
	if w := plan.Binding.Workload; w.Convention == workload.Call {
		t.field("calls", w.Symbol)
	} else {
		t.field("runs", commandLine(plan.Argv))
	}
	t.payload(plan.Payload())
	t.field("effects", effects(plan.Effects))
	t.field("grants", grants(receipts.GrantsOf(plan.Grants))...)
	t.field("limits", limits(plan.Limits))
	t.field("sandbox", plan.Isolation)
	if len(plan.ApprovalReasons) > 0 {
		t.field("approval", "needed: "+strings.Join(plan.ApprovalReasons, ", and "))
	}
	t.field("approved", approval(plan.Approval))
}

func writeReceipt(out io.Writer, entry *ledger.Entry) {
	r, t := entry.Receipt, newTable(out)
	defer t.end()
	t.field("receipt", r.ID)
	t.field("state", state(entry))
	if later := entry.Reconciliation; later != nil {
		t.field("reconciled", fmt.Sprintf("by %s at %s", later.Actor, moment(later.At)), later.Note)
	}
	t.field("error", r.Error)
	if r.ExitCode != nil {
		t.field("exit code", strconv.Itoa(*r.ExitCode))
	}
	t.field("started", moment(r.StartedAt))
	t.field("actor", r.Actor)
	t.field("approved", approval(r.Approval))
	if r.Policy != nil {
		t.field("policy", fmt.Sprintf("%s (%s)", r.Policy.Answer, cmp.Or(strings.Join(r.Policy.Rules, ", "), "no rule")), r.Policy.Digest.String())
	}
	if r.Idempotency != nil {
		t.field("key", r.Idempotency.Key)
	}
	t.field("run", r.RunID)
	t.field("thread", r.ThreadID)
	if r.Ability != nil {
		t.field("ability", fmt.Sprintf("%s@%s, contract %s", r.Ability.ID, r.Ability.Version, r.Ability.Digest))
	}
	t.field("locator", r.Locator)
	t.field("resolved", moment(r.ResolvedAt))
	t.field("artifact", r.ImmutableArtifact)
	t.field("with", materials(r.Materials)...)
	t.field("provenance", provenance(r.Provenance)...)
	t.field("binding", r.BindingDigest.String())
	t.field("calls", r.Symbol)
	t.field("effects", effects(r.Authority.Effects))
	t.field("grants", grants(r.Grants)...)
	t.field("limits", limits(r.Limits))
	for _, name := range slices.Sorted(maps.Keys(r.Streams)) {
		t.field(name, fmt.Sprintf("%s (%s)", r.Streams[name].Digest, byteSize(r.Streams[name].Size)))
	}
	for _, file := range r.Observed.Files {
		t.field(file.Change, strings.TrimSpace(fmt.Sprint(file.Path, " ", file.Digest)))
	}
	if r.Observed.FilesOmitted > 0 {
		t.field("changed", fmt.Sprint(r.Observed.FilesOmitted, " more files"))
	}
	for _, contact := range r.Observed.Hosts {
		t.field(contact.Outcome, describeContact(contact))
	}
	if r.Observed.HostsOmitted > 0 {
		t.field("refused", fmt.Sprint(r.Observed.HostsOmitted, " more attempts"))
	}
	t.field("sandbox", r.Isolation)
	t.field("standby", r.Standby)
	t.field("controls", controls(r.Controls)...)
	if r.Usage != nil {
		t.field("usage", usage(*r.Usage))
	}
	t.field("evidence", r.Evidence...)
}
