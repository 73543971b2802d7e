package ledger

import (
	"fmt"
	"net"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/wheel"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger/internal/postings"
	"github.com/capbroker/capbroker/workload"
)

// The fields of the index. A change to them, or to their terms, is a new indexVersion.
const (
	byKind = iota
	byActor
	byApprover
	byState
	byReason
	bySubstrate
	byLocator
	// byName has one term for each receipt, to count it under.
	byName
	byEffect
	byHost
	byBlocked
	byRun
	byThread
	byDigest
	byPackage
	byPolicy
	// byAsked has the digest of a call that wanted approval, and byApproved of one that had it.
	byAsked
	byApproved
	fieldCount
)

// anyHost is the term of a run that tried more hosts than its receipt lists. No host is spelt so.
const anyHost = " "

// termReader says what each record is found by.
type termReader struct {
	// packages has the terms of each package URL met so far.
	packages map[string][]string
}

type addTerms func(field int, terms ...string)

// decoded is a record with its payload read: as a receipt, or else as a fact.
type decoded struct {
	receipts.Record
	receipt *receipts.Receipt
	fact    *Fact
}

// skipped is a member that has no terms, and is quicker to pass over than to decode.
type skipped struct{}

func (*skipped) UnmarshalJSONFrom(decoder *jsontext.Decoder) error { return decoder.SkipValue() }

func decode(record receipts.Record) (decoded, error) {
	if record.Kind != receipts.KindReceipt {
		return decoded{Record: record, fact: newFact(record)}, nil
	}
	var r struct {
		receipts.Receipt
		Controls   skipped `json:"controls"`
		Streams    skipped `json:"streams"`
		Evidence   skipped `json:"evidence"`
		Provenance skipped `json:"provenance"`
		Limits     skipped `json:"limits"`
		Usage      skipped `json:"usage"`
	}
	// Canonical JSON repeats no name, so none is looked for.
	if err := json.Unmarshal(record.Payload, &r, jsontext.AllowDuplicateNames(true)); err != nil {
		return decoded{}, fmt.Errorf("read receipt %s: %w", record.ID, err)
	}
	return decoded{Record: record, receipt: &r.Receipt}, nil
}

func (t termReader) add(record decoded, offset int, into *postings.Builder) {
	add := func(field int, terms ...string) {
		for _, term := range terms {
			if term != "" {
				into.Add(field, term, offset)
			}
		}
	}
	add(byKind, record.Kind)
	if r := record.receipt; r != nil {
		into.SetTime(offset, r.StartedAt.UnixMicro())
		t.addReceipt(r, add)
		return
	}
	into.SetTime(offset, record.fact.At.UnixMicro())
	add(byActor, record.fact.Actor)
	add(byRun, record.fact.runID)
	if record.Kind == receipts.KindPolicy {
		add(byPolicy, record.fact.digest)
	}
}

func (t termReader) addReceipt(r *receipts.Receipt, add addTerms) {
	add(byActor, r.Actor)
	add(byState, string(r.State))
	add(byReason, string(r.Reason))
	add(bySubstrate, r.Substrate)
	add(byRun, r.RunID)
	add(byThread, r.ThreadID)
	add(byName, Name(r))
	for _, locator := range []string{r.Locator, r.ImmutableArtifact} {
		add(byLocator, locatorTerm(locator), locatorTerm(withoutVersion(locator)))
	}
	add(byDigest, string(r.BindingDigest))
	if a := r.Ability; a != nil {
		add(byLocator, a.ID, a.ID+"@"+a.Version)
		add(byDigest, string(a.Digest))
	}
	if r.Approval != nil {
		add(byApprover, r.Approval.Approver)
		add(byApproved, shortDigest(string(r.CallDigest)))
	}
	if r.State == receipts.Rejected && r.Reason == receipts.Reason(fault.ApprovalRequired) {
		add(byAsked, shortDigest(string(r.CallDigest)))
	}
	if r.Policy != nil {
		add(byPolicy, string(r.Policy.Digest))
	}
	for _, m := range r.Materials {
		if t.packages[m.PURL] == nil {
			t.packages[m.PURL] = packageTerms(m.PURL)
		}
		add(byPackage, t.packages[m.PURL]...)
		add(byDigest, string(m.Digest))
		if m.Role == workload.Artifact {
			add(byPackage, tagTerms(r.Locator, t.packages[m.PURL])...)
		}
	}
	grants := authority.Grants{Mounts: r.Grants.Mounts, Net: r.Grants.Net, Secrets: r.Grants.Secrets}
	if len(r.Grants.Env) > 0 {
		add(byEffect, string(authority.EnvironmentRead))
	}
	for _, effect := range append(grants.Effects(), r.Authority.Effects...) {
		add(byEffect, string(effect))
	}
	addHosts(r, add)
}

func addHosts(r *receipts.Receipt, add addTerms) {
	for _, contact := range r.Observed.Hosts {
		field := byBlocked
		if contact.Outcome == "reached" {
			field = byHost
		}
		add(field, hostTerms(contact.Destination)...)
		for _, address := range contact.Addresses {
			add(field, hostTerms(address)...)
		}
	}
	// A guest could otherwise hide an attempt behind a hundred others.
	if r.Observed.HostsOmitted > 0 {
		add(byBlocked, anyHost)
	}
	// Nobody saw what such a run did, so it cannot be ruled out.
	if r.State == receipts.Unknown && len(r.Observed.Hosts) == 0 {
		for _, to := range r.Grants.Net {
			for _, to.Port = range to.Ports() {
				add(byHost, to.Host, to.String())
			}
		}
	}
}

func hostTerms(destination string) []string {
	if to, err := authority.ParseDestination(destination); err == nil {
		return []string{to.Host, to.String()}
	}
	destination = strings.ToLower(destination)
	host, _, _ := net.SplitHostPort(destination)
	return []string{host, destination}
}

// Name is what a receipt's caller asked for: an ability's id, or else a locator.
func Name(r *receipts.Receipt) string {
	if r.Ability != nil {
		return r.Ability.ID
	}
	return r.Locator
}

// locatorTerm folds a spelling only where that never tells two things apart.
func locatorTerm(locator string) string {
	scheme, rest, _ := strings.Cut(locator, ":")
	if !strings.EqualFold(scheme, "pypi") || strings.Contains(rest, "/") {
		return locator
	}
	end := strings.IndexAny(rest+" ", nameEnds)
	return "pypi:" + wheel.Normalize(rest[:end]) + strings.ToLower(rest[end:])
}

const nameEnds = "@:[=<>~!;? "

// withoutVersion cuts a locator before its extras, version, tag or digest.
func withoutVersion(locator string) string {
	scheme, name, _ := strings.Cut(locator, ":")
	// Before the last slash, a colon is a port's and an @ is a scope's.
	folder := strings.LastIndex(strings.SplitN(name, "?", 2)[0], "/") + 1
	if end := strings.IndexAny(name[folder:], nameEnds); end > 0 {
		return scheme + ":" + name[:folder+end]
	}
	return locator
}

// shortDigest keeps 128 bits, since nearly every record has a term of its own.
func shortDigest(digest string) string {
	_, hex, _ := strings.Cut(digest, ":")
	return hex[:min(len(hex), 32)]
}
