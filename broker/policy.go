package broker

import (
	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/internal/policy"
)

// PolicyReport describes a valid policy.
type PolicyReport struct {
	// Path is its file, or "(built in)".
	Path string `json:"path"`
	// Digest is how receipts name it.
	Digest digest.Digest `json:"digest"`
	Rules  int           `json:"rules"`
}

// Policy describes the policy in force.
func (b *Broker) Policy() (PolicyReport, error) { return reportPolicy(b.registry.Policy()) }

// CheckPolicy validates a policy file. An error names each bad rule's line.
func CheckPolicy(path string) (PolicyReport, error) {
	text, err := policy.Read(path)
	if err != nil {
		return PolicyReport{}, err
	}
	return reportPolicy(policy.Check(text, nil))
}

func reportPolicy(p *policy.Policy, err error) (PolicyReport, error) {
	if err != nil {
		return PolicyReport{}, err
	}
	return PolicyReport{p.Path, p.Digest, p.Rules}, nil
}
