package registry

import (
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/workload"
)

func (p *Plan) draft(origin workload.Origin, began time.Time) *receipts.Receipt {
	b := p.Binding
	receipt := &receipts.Receipt{
		Version: receipts.Version, ID: receipts.NewID(), StartedAt: began.UTC(),
		BinderID: b.BinderID, Substrate: b.Substrate, Locator: b.Locator, Source: origin, ImmutableArtifact: b.ImmutableArtifact,
		Authority: b.Authority, Evidence: b.Evidence, Materials: b.Materials, Provenance: p.Provenance, Symbol: b.Workload.Symbol,
		BindingDigest: p.BindingDigest, ResolvedAt: b.CreatedAt,
		Actor: p.Actor, RunID: p.call.RunID, ThreadID: p.call.ThreadID,
		Grants:  receipts.GrantsOf(p.Grants),
		Streams: map[string]observe.Bytes{},
	}
	if p.call.Contract != nil {
		receipt.Ability = new(p.call.Contract.Ability())
	}
	// The envelope's authority has no note.
	receipt.Authority.Note = ""
	if p.Limits.Check() == nil {
		receipt.Limits = p.Limits
	}
	if len(p.call.Args) > 0 {
		receipt.Streams["args"] = identifyArgs(p.call.Args)
	}
	var signers []string
	for _, found := range p.Provenance {
		for _, s := range found.Signers {
			signers = append(signers, string(found.Digest), s.Issuer, s.Identity, string(s.Key))
		}
	}
	receipt.ScopeDigest = fingerprint("scope", p.Actor, p.BindingDigest, signers, terms(p.Grants, p.Limits))
	p.recordInput(receipt)
	return receipt
}

// recordInput sets all that depends on the input.
func (p *Plan) recordInput(receipt *receipts.Receipt) {
	input := identify(p.input)
	if p.input != nil || p.Binding.Workload.Convention == workload.Call {
		receipt.Streams["input"], receipt.InputDigest = input, input.Digest
	}
	payload := []digest.Digest{receipt.Streams["args"].Digest, input.Digest}
	receipt.CallDigest = fingerprint("call", receipt.ScopeDigest, payload)
	if c := p.call; c.IdempotencyKey != "" {
		// A name that has moved since the first run is still the same request.
		request := []string{receipt.Locator, receipt.Source.Name, c.Symbol, c.Runtime, c.Platform, fmt.Sprint(c.NoDeps)}
		receipt.Idempotency = &receipts.Idempotency{
			Key: c.IdempotencyKey, RequestDigest: fingerprint("request", request, payload, terms(p.Grants, p.Limits)),
		}
	}
}

// terms lists the grants and limits. The output limit is left out: it only protects
// the caller, and differs with how the caller takes the output.
func terms(g authority.Grants, l authority.Limits) [][]string {
	all := [][]string{{"limits", fmt.Sprint(l.TimeoutMillis, l.MemoryBytes, l.Pids, l.CPUs, l.ScratchBytes)}}
	for _, m := range g.Mounts {
		all = append(all, []string{"mount", m.Host, m.Guest, fmt.Sprint(m.Writable)})
	}
	for _, d := range g.Net {
		all = append(all, []string{"net", d.String()})
	}
	for _, name := range g.Variables() {
		all = append(all, []string{"env", name, g.Env[name]})
	}
	for _, s := range g.Secrets {
		all = append(all, []string{"secret", s.Name, s.Source, s.Host.String()})
	}
	return all
}

// fingerprint digests strings and nested lists of them, each after its length.
// JSON would not do: it spells all bytes that are not UTF-8 alike. Stored approvals
// and idempotency keys depend on this encoding.
func fingerprint(parts ...any) digest.Digest {
	var encoded []byte
	var add func(part any)
	add = func(part any) {
		list := reflect.ValueOf(part)
		if list.Kind() == reflect.String {
			encoded = fmt.Appendf(encoded, "%d:%s", list.Len(), part)
			return
		}
		encoded = fmt.Appendf(encoded, "%d[", list.Len())
		for i := range list.Len() {
			add(list.Index(i).Interface())
		}
	}
	add(parts)
	return digest.FromBytes(encoded)
}

func identifyArgs(args []string) observe.Bytes {
	return identify([]byte(strings.Join(args, "\x00") + "\x00"))
}

func identify(payload []byte) observe.Bytes {
	return observe.Bytes{Digest: digest.FromBytes(payload), Size: int64(len(payload))}
}
