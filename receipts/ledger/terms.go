package ledger

import (
	"encoding/json"
	"fmt"
	"net"
	"strings"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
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

// termReader says what each record is found by.
type termReader struct {
	// packages has the terms of each package URL met so far.
	packages map[string][]string
}

type addTerms func(field int, terms ...string)

func (t termReader) add(record receipts.Record, offset int, into *postings.Builder) error {
	add := func(field int, terms ...string) {
		for _, term := range terms {
			if term != "" {
				into.Add(field, term, offset)
			}
		}
	}
	add(byKind, record.Kind)
	if record.Kind != receipts.KindReceipt {
		fact := newFact(record)
		into.SetTime(offset, fact.At.UnixMicro())
		add(byActor, fact.Actor)
		add(byRun, fact.runID)
		if record.Kind == receipts.KindPolicy {
			add(byPolicy, fact.digest)
		}
		return nil
	}
	// Its largest members have no terms, and are quicker to skip than to decode.
	var r struct {
		receipts.Receipt
		Controls json.RawMessage `json:"controls"`
		Streams  json.RawMessage `json:"streams"`
	}
	if err := json.Unmarshal(record.Payload, &r); err != nil {
		return fmt.Errorf("read receipt %s: %w", record.ID, err)
	}
	into.SetTime(offset, r.StartedAt.UnixMicro())
	t.addReceipt(&r.Receipt, add)
	return nil
}

func (t termReader) addReceipt(r *receipts.Receipt, add addTerms) {
	add(byActor, r.Actor)
	add(byState, string(r.State))
	add(byReason, string(r.Reason))
	add(bySubstrate, r.Substrate)
	add(byRun, r.RunID)
	add(byThread, r.ThreadID)
	add(byName, Name(r))
	add(byLocator, locatorTerm(r.Locator), locatorTerm(withoutVersion(r.Locator)), locatorTerm(r.ImmutableArtifact))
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
			add(byPackage, tagTerms(r.Locator)...)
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

// locatorTerm folds case only where that never tells two things apart.
func locatorTerm(locator string) string {
	if lower := strings.ToLower(locator); strings.HasPrefix(lower, "pypi:") && !strings.Contains(lower, "/") {
		return lower
	}
	return locator
}

// withoutVersion cuts a locator before its extras, version, tag or digest.
func withoutVersion(locator string) string {
	scheme, name, _ := strings.Cut(locator, ":")
	const ends = "@:[=<>~!;? "
	// Before the last slash, a colon is a port's and an @ is a scope's.
	folder := strings.LastIndex(strings.SplitN(name, "?", 2)[0], "/") + 1
	if end := strings.IndexAny(name[folder:], ends); end > 0 {
		return scheme + ":" + name[:folder+end]
	}
	return locator
}

// shortDigest keeps 128 bits, since nearly every record has a term of its own.
func shortDigest(digest string) string {
	_, hex, _ := strings.Cut(digest, ":")
	return hex[:min(len(hex), 32)]
}
