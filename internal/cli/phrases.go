package cli

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
	"github.com/capbroker/capbroker/workload"
)

func state(entry *ledger.Entry) string {
	switch r := entry.Receipt; {
	case entry.Reconciliation != nil:
		return fmt.Sprintf("%s (found to have %s)", r.State, entry.Reconciliation.State)
	case r.Reason != "":
		return fmt.Sprintf("%s (%s)", r.State, r.Reason)
	}
	return string(entry.Receipt.State)
}

func approval(a *receipts.Approval) string {
	if a == nil {
		return ""
	}
	return fmt.Sprintf("by %s (%s)", a.Approver, strings.TrimSpace(a.Method+" "+a.ID))
}

func describeContact(c observe.Contact) string {
	line := fmt.Sprintf("%s ×%d: ", c.Destination, c.Count)
	if c.Reason != "" {
		return line + c.Reason
	}
	line += fmt.Sprintf("at %s, %s sent, %s received", strings.Join(c.Addresses, " "), byteSize(c.BytesSent), byteSize(c.BytesReceived))
	if len(c.Secrets) > 0 {
		line += ", with the secret " + strings.Join(c.Secrets, " and ")
	}
	return line
}

// provenance gives one line to all that is unsigned.
func provenance(all []observe.Provenance) (lines []string) {
	unsigned := 0
	for _, found := range all {
		for _, signer := range found.Signers {
			who := fmt.Sprintf("%s (%s)", signer.Identity, signer.Issuer)
			if signer.Key != "" {
				who = "the key " + signer.Key.String()
			}
			lines = append(lines, fmt.Sprintf("%s is signed by %s", packageName(found.PURL), who))
		}
		if found.Status == observe.Absent {
			unsigned++
		} else if found.Status != observe.Verified {
			lines = append(lines, fmt.Sprintf("%s is %s: %s", packageName(found.PURL), found.Status, found.Detail))
		}
	}
	if unsigned > 0 {
		lines = append(lines, fmt.Sprintf("no signature on %d of %d", unsigned, len(all)))
	}
	return lines
}

func packageName(purl string) string {
	name, _, _ := strings.Cut(purl, "?")
	name, _, _ = strings.Cut(name, "@sha256")
	return name
}

// materials leaves out the artifact, which has its own line, and the binder's own parts.
func materials(all []workload.Material) (lines []string) {
	for _, m := range all {
		if m.Role != workload.Artifact && m.Role != workload.Support {
			lines = append(lines, fmt.Sprintf("%s %s (%s)", packageName(m.PURL), m.Digest, m.Role))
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

func grants(g receipts.Grants) (lines []string) {
	for _, mount := range g.Mounts {
		access := "read"
		if mount.Writable {
			access = "read and write"
		}
		lines = append(lines, fmt.Sprintf("%s %s, as %s", access, mount.Host, mount.Guest))
	}
	for _, to := range g.Net {
		lines = append(lines, "reach "+to.String())
	}
	for _, secret := range g.Secrets {
		holder := "given to the guest"
		if secret.Host.Host != "" {
			holder = "sent only to " + secret.Host.String()
		}
		lines = append(lines, fmt.Sprintf("the secret %s as %s, %s", secret.Source, secret.Name, holder))
	}
	for _, name := range g.Env {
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
