package cli

import (
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/internal/text"
	"github.com/capbroker/capbroker/receipts"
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
			lines = append(lines, text.Shorten(plain(item), 200))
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
