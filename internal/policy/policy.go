package policy

import (
	"bytes"
	"encoding/json"
	"sync"

	"github.com/opencontainers/go-digest"
)

// Memory keeps answers between processes. Its keys must cover the program's build.
type Memory interface {
	Remember(key string, value []byte) error
	Recall(key string) ([]byte, bool)
}

// Policy is a valid policy. An answer depends only on the policy's text and the
// question, so it is remembered, and a repeated call parses nothing.
type Policy struct {
	Text
	Summary
	memory Memory
	parsed func() (*rules, error)

	mu sync.Mutex
	// recent spares a server from reading memory for the same decision on every call.
	recent map[string]Decision
}

// Summary is what checking a policy found.
type Summary struct {
	Rules int `json:"rules"`
	// ReadsProvenance says that some rule depends on who signed a package.
	ReadsProvenance bool `json:"readsProvenance"`
}

// Check parses and validates a policy, unless memory says that this text is
// valid. An error is a fault.InvalidPolicy with a file and line. Memory may be nil.
func Check(t Text, memory Memory) (p *Policy, err error) {
	p = &Policy{Text: t, memory: memory, parsed: sync.OnceValues(t.parse)}
	p.Summary, err = remembered(p, func(r *rules) Summary { return Summary{len(r.PolicyMap), r.readsProvenance} }, "check")
	if err != nil {
		return nil, err
	}
	return p, nil
}

// Bind says whether an actor may have a source contacted or read.
func (p *Policy) Bind(actor Actor, source Source) (Decision, error) {
	return remembered(p, func(r *rules) Decision { return r.bind(actor, source) }, "bind", actor, source)
}

// Run judges a call's artifact, each of its grants and each of its packages.
func (p *Policy) Run(actor Actor, call Call) (Decision, error) {
	return remembered(p, func(r *rules) Decision { return r.run(actor, call) }, "run", actor, call)
}

// Approve says whether an approval of a call counts.
func (p *Policy) Approve(approval Approval, call Call) (Decision, error) {
	return remembered(p, func(r *rules) Decision { return r.approve(approval, call) }, "approve", approval, call)
}

// Audit says whether an actor may read the log.
func (p *Policy) Audit(actor Actor) (Decision, error) {
	return remembered(p, func(r *rules) Decision { return r.audit(actor) }, "audit", actor)
}

// Install says whether an actor may copy an ability from a configured index into the home's own.
func (p *Policy) Install(actor Actor, id, index string) (Decision, error) {
	return remembered(p, func(r *rules) Decision { return r.install(actor, id, index) }, "install", actor, id, index)
}

// Trust says whether the binder with this program is believed when it claims complete authority.
func (p *Policy) Trust(operator Actor, program digest.Digest) (Decision, error) {
	return remembered(p, func(r *rules) Decision { return r.trust(operator, program) }, "trust", operator, program)
}

func remembered[T any](p *Policy, work func(*rules) T, question ...any) (answer T, err error) {
	key, err := json.Marshal([]any{"policy", p.Path, p.Digest, question})
	if err != nil {
		return answer, err
	}
	// JSON spells all bytes that are not UTF-8 alike, so such a key would not be one question's.
	memorable := p.memory != nil && !bytes.Contains(key, []byte(`\ufffd`))
	if memorable {
		decision, isDecision := any(&answer).(*Decision)
		if isDecision && p.recallRecent(key, decision) {
			return answer, nil
		}
		if kept, ok := p.memory.Recall(string(key)); ok && json.Unmarshal(kept, &answer) == nil {
			if isDecision {
				p.keepRecent(key, *decision)
			}
			return answer, nil
		}
	}
	parsed, err := p.parsed()
	if err != nil {
		return answer, err
	}
	answer = work(parsed)
	if encoded, err := json.Marshal(answer); memorable && err == nil {
		_ = p.memory.Remember(string(key), encoded) // a home that cannot be written can still be read
	}
	return answer, nil
}

func (p *Policy) recallRecent(key []byte, into *Decision) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	known, found := p.recent[string(key)]
	*into = known.clone()
	return found
}

func (p *Policy) keepRecent(key []byte, decision Decision) {
	const most = 256
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.recent == nil || len(p.recent) >= most {
		p.recent = map[string]Decision{}
	}
	p.recent[string(key)] = decision.clone()
}
