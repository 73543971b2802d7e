package mine

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/pypi/internal/cpython"
	"github.com/capbroker/capbroker/internal/wheel"
)

// Candidates lists what can be called in the artifact, best first. The closure
// is the stored wheels that it runs with.
func Candidates(ctx context.Context, host binder.Host, rt *cpython.Runtime, artifact digest.Digest, closure []digest.Digest) ([]binder.Candidate, error) {
	reply, opened, err := environment{host, rt, artifact, closure}.ask(ctx, "")
	if err != nil {
		return nil, err
	}
	candidates := []binder.Candidate{}
	for line := range bytes.Lines(reply) {
		var candidate binder.Candidate
		if err := json.Unmarshal(line, &candidate); err != nil {
			return nil, fmt.Errorf("read what was mined from %s: %w", opened.Name, err)
		}
		candidates = append(candidates, candidate)
	}
	// Scripts are entry points, so they come ahead of methods and internals.
	at := slices.IndexFunc(candidates, func(c binder.Candidate) bool { return !c.Public || c.Kind == "method" })
	if at < 0 {
		at = len(candidates)
	}
	return slices.Insert(candidates, at, scripts(opened)...), nil
}

func scripts(artifact *wheel.Wheel) []binder.Candidate {
	var found []binder.Candidate
	for _, script := range artifact.Scripts {
		module, _, _ := strings.Cut(script.Target, ":")
		found = append(found, binder.Candidate{
			Module:    module,
			Symbol:    script.Name,
			Path:      script.Name,
			Kind:      "script",
			Signature: "[ARGS...]",
			Doc:       artifact.Summary,
			Public:    true,
		})
	}
	return found
}
