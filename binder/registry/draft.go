package registry

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/internal/pending"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/workload"
)

func (p *Plan) draft(id string, origin workload.Origin, began time.Time) *receipts.Receipt {
	b := p.Binding
	receipt := &receipts.Receipt{
		Version: receipts.Version, ID: id, StartedAt: began.UTC(),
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
		receipt.Streams["args"] = identify([]byte(strings.Join(p.call.Args, "\x00") + "\x00"))
	}
	receipt.ScopeDigest = scopeDigest(receipt, p.Grants.Env)
	p.recordInput(receipt)
	if c := p.call; c.IdempotencyKey != "" {
		// A name that has moved since the first run is still the same request.
		request := []string{c.Locator, origin.Name, c.Symbol, c.Runtime, c.Platform, fmt.Sprint(c.NoDeps)}
		receipt.Idempotency = &receipts.Idempotency{
			Key: c.IdempotencyKey, RequestDigest: fingerprint("request", request, c.Args, identify(p.input).Digest, terms(receipt, p.Grants.Env)),
		}
	}
	return receipt
}

// recordInput sets all that depends on the input and on a sealed stdin.
func (p *Plan) recordInput(receipt *receipts.Receipt) {
	input, stdin := identify(p.input), identify(p.stdin)
	if p.input != nil || p.Binding.Workload.Convention == workload.Call {
		receipt.Streams["input"], receipt.InputDigest = input, input.Digest
	}
	if len(p.stdin) > 0 {
		receipt.Streams["stdin"], receipt.InputDigest = stdin, cmp.Or(receipt.InputDigest, stdin.Digest)
	}
	receipt.CallDigest = callOf(receipt.ScopeDigest, p.call.Args, input.Digest, stdin.Digest)
}

func scopeDigest(receipt *receipts.Receipt, env map[string]string) digest.Digest {
	var signers []string
	for _, found := range receipt.Provenance {
		for _, s := range found.Signers {
			signers = append(signers, string(found.Digest), s.Issuer, s.Identity, s.Repository, string(s.Key))
		}
	}
	return fingerprint("scope", receipt.Actor, receipt.BindingDigest, signers, terms(receipt, env))
}

func callDigest(receipt *receipts.Receipt, payload pending.Payload) digest.Digest {
	return callOf(scopeDigest(receipt, payload.Env), payload.Args, identify(payload.Input).Digest, identify(payload.Stdin).Digest)
}

func callOf(scope digest.Digest, args []string, input, stdin digest.Digest) digest.Digest {
	return fingerprint("call", scope, args, input, stdin)
}

// terms lists the grants and limits. The output limit is left out: it only protects
// the caller, and differs with how the caller takes the output.
func terms(receipt *receipts.Receipt, env map[string]string) [][]string {
	g, l := receipt.Grants, receipt.Limits
	all := [][]string{{"limits", fmt.Sprint(l.TimeoutMillis, l.MemoryBytes, l.Pids, l.CPUs, l.ScratchBytes)}}
	for _, m := range g.Mounts {
		all = append(all, []string{"mount", m.Host, m.Guest, fmt.Sprint(m.Writable)})
	}
	for _, d := range g.Net {
		all = append(all, []string{"net", d.String()})
	}
	for _, name := range g.Env {
		all = append(all, []string{"env", name, env[name]})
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

func identify(payload []byte) observe.Bytes {
	return observe.Bytes{Digest: digest.FromBytes(payload), Size: int64(len(payload))}
}
