package mcp

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/index"
	"github.com/capbroker/capbroker/observe"
)

// ability is what a model needs of a contract to choose it and call it.
type ability struct {
	ID          string             `json:"id"`
	Description string             `json:"description"`
	Doubts      []string           `json:"doubts,omitempty"`
	Effects     []authority.Effect `json:"effects,omitempty"`
	Input       json.RawMessage    `json:"input,omitempty"`
	Output      json.RawMessage    `json:"output,omitempty"`
	Example     *index.Example     `json:"example,omitempty"`
}

func briefAbility(c *index.Contract) *ability {
	const mostExampleBytes = 512
	brief := &ability{ID: c.ID, Description: c.Description, Effects: c.Effects, Input: c.Input, Output: c.Output}
	if len(c.Examples) > 0 && len(encode(c.Examples[0])) <= mostExampleBytes {
		brief.Example = &c.Examples[0]
	}
	return brief
}

type matches struct {
	Matches  []*ability `json:"matches"`
	Problems []string   `json:"problems,omitempty"`
}

// briefMatches gives only the best few with their schemas.
func briefMatches(found *broker.Found) matches {
	const inFull = 3
	brief := matches{Matches: []*ability{}, Problems: found.Problems}
	for i, match := range found.Matches {
		shown := &ability{ID: match.ID, Description: match.Description}
		if i < inFull {
			shown = briefAbility(match.Contract)
			shown.Doubts = match.Doubts
		}
		brief.Matches = append(brief.Matches, shown)
	}
	return brief
}

type inspection struct {
	Locator           string               `json:"locator"`
	ImmutableArtifact string               `json:"immutableArtifact"`
	Authority         authority.Authority  `json:"authority"`
	Command           []string             `json:"command,omitempty"`
	DefaultArgs       []string             `json:"defaultArgs,omitempty"`
	Summary           string               `json:"summary,omitempty"`
	Provenance        []observe.Provenance `json:"provenance,omitempty"`
	Ability           *ability             `json:"ability,omitempty"`
	// Total counts the candidates that matched, listed or not.
	Total      int         `json:"total,omitempty"`
	Candidates []candidate `json:"candidates,omitempty"`
}

type candidate struct {
	Path      string `json:"path"`
	Kind      string `json:"kind"`
	Signature string `json:"signature"`
	Doc       string `json:"doc,omitempty"`
}

func briefInspection(full *broker.Inspection) *inspection {
	brief := &inspection{Locator: full.Locator, ImmutableArtifact: full.ImmutableArtifact, Authority: full.Authority}
	// Only the artifact's own: its dependencies may be hundreds.
	for _, found := range full.Provenance {
		if strings.HasSuffix(full.ImmutableArtifact, found.Digest.String()) {
			brief.Provenance = append(brief.Provenance, found)
		}
	}
	if summary, ok := full.Metadata["summary"].(string); ok {
		brief.Summary = firstLine(summary)
	}
	if full.Ability != nil {
		brief.Ability = briefAbility(full.Ability.Contract)
	} else if full.Substrate == "oci" {
		brief.Command, brief.DefaultArgs = full.Workload.Entrypoint, full.Workload.DefaultArgs
	}
	return brief
}

func (i *inspection) offer(mining *broker.Mining) {
	const mostSignatureBytes = 1000
	i.Total = mining.Total
	for _, c := range mining.Candidates {
		i.Candidates = append(i.Candidates, candidate{c.Path, c.Kind, clip(c.Signature, mostSignatureBytes), firstLine(c.Doc)})
	}
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return fmt.Sprintf("%.200s", line)
}
