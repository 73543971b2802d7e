package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/workload"
)

func writeBinding(out io.Writer, b *binder.Binding) {
	t := newTable(out)
	defer t.end()
	t.field("locator", b.Locator)
	t.field("artifact", b.ImmutableArtifact)
	t.field("resolved", moment(b.CreatedAt))
	t.field("effects", effects(b.Authority.Effects))
	t.field("calls", b.Workload.Symbol)
	t.field("with", materials(b.Materials)...)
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
	t.field("artifact", plan.Binding.ImmutableArtifact)
	t.field("with", materials(plan.Binding.Materials)...)
	if w := plan.Binding.Workload; w.Convention == workload.Call {
		t.field("calls", w.Symbol)
	} else {
		t.field("runs", commandLine(plan.Argv))
	}
	t.field("effects", effects(plan.Effects))
	t.field("grants", grants(plan.Grants.Mounts, slices.Sorted(maps.Keys(plan.Grants.Env)))...)
	t.field("limits", limits(plan.Limits))
	t.field("sandbox", plan.Isolation)
	if len(plan.ApprovalReasons) > 0 {
		t.field("approval", "needed: "+strings.Join(plan.ApprovalReasons, ", and "))
	}
}

func writeReceipt(out io.Writer, r *receipts.Receipt) {
	t := newTable(out)
	defer t.end()
	t.field("receipt", r.ID)
	t.field("state", stateAndReason(r))
	t.field("error", r.Error)
	if r.ExitCode != nil {
		t.field("exit code", strconv.Itoa(*r.ExitCode))
	}
	t.field("started", moment(r.StartedAt))
	t.field("actor", r.Actor)
	if r.Approval != nil {
		t.field("approved", fmt.Sprintf("by %s (%s)", r.Approval.Approver, r.Approval.Method))
	}
	t.field("run", r.RunID)
	t.field("thread", r.ThreadID)
	t.field("locator", r.Locator)
	t.field("resolved", moment(r.ResolvedAt))
	t.field("artifact", r.ImmutableArtifact)
	t.field("with", materials(r.Materials)...)
	t.field("binding", r.BindingDigest.String())
	t.field("calls", r.Symbol)
	t.field("effects", effects(r.Authority.Effects))
	t.field("grants", grants(r.Grants.Mounts, r.Grants.Env)...)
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
	t.field("sandbox", r.Isolation)
	t.field("controls", controls(r.Controls)...)
	if r.Usage != nil {
		t.field("usage", usage(*r.Usage))
	}
	t.field("evidence", r.Evidence...)
}

func stateAndReason(r *receipts.Receipt) string {
	if r.Reason == "" {
		return string(r.State)
	}
	return fmt.Sprintf("%s (%s)", r.State, r.Reason)
}

// materials leaves out the artifact, which has its own line, and the binder's own parts.
func materials(all []workload.Material) (lines []string) {
	for _, m := range all {
		if m.Role != workload.Artifact && m.Role != workload.Support {
			name, _, _ := strings.Cut(m.PURL, "?")
			name, _, _ = strings.Cut(name, "@sha256")
			lines = append(lines, fmt.Sprintf("%s %s (%s)", name, m.Digest, m.Role))
		}
	}
	return lines
}

func effects(all []authority.Effect) string {
	if len(all) == 0 {
		return "none"
	}
	return strings.Trim(fmt.Sprint(all), "[]")
}

func grants(mounts []authority.Mount, variables []string) (lines []string) {
	for _, mount := range mounts {
		access := "read"
		if mount.Writable {
			access = "read and write"
		}
		lines = append(lines, fmt.Sprintf("%s %s, as %s", access, mount.Host, mount.Guest))
	}
	for _, name := range variables {
		lines = append(lines, "the variable "+name)
	}
	if len(lines) == 0 {
		return []string{"none"}
	}
	return lines
}

func limits(l authority.Limits) string {
	line := fmt.Sprintf("%s, %s of memory, %d processes, %g CPU", l.Timeout(), byteSize(l.MemoryBytes), l.Pids, l.CPUs)
	if l.OutputBytes > 0 {
		line += ", " + byteSize(l.OutputBytes) + " of output"
	}
	return line
}

func controls(all observe.Controls) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if all[name].Enforced {
			lines = append(lines, fmt.Sprintf("%s: %s", name, all[name].Mechanism))
		} else {
			lines = append(lines, fmt.Sprintf("%s: NOT ENFORCED (%s)", name, all[name].Mechanism))
		}
	}
	return lines
}

func usage(u observe.Usage) string {
	line := fmt.Sprintf("%s, %s of CPU", time.Duration(u.WallMicros)*time.Microsecond, time.Duration(u.CPUMicros)*time.Microsecond)
	if u.PeakMemoryBytes > 0 {
		line += ", " + byteSize(u.PeakMemoryBytes) + " at most"
	}
	return line
}

// commandLine quotes the words whose bounds would not be plain.
func commandLine(argv []string) string {
	words := slices.Clone(argv)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\n\"'\\") {
			words[i] = strconv.Quote(word)
		}
	}
	return strings.Join(words, " ")
}

func moment(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05 MST") }

func byteSize(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }

func shorten(s string, most int) string {
	if runes := []rune(s); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return s
}
