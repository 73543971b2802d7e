package mine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/pypi/internal/cpython"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/rank"
)

const (
	maxSymbol    = 1000
	maxCompeting = 10
)

// answer is the miner's: a target, or one of the reasons why there is none.
type answer struct {
	Target    string
	Reason    string
	Competing []string
	// Missing is the name that Owner, or else the whole artifact, lacks. Known
	// are the paths that might have been meant, best first.
	Missing, Owner string
	Known          []string
}

// Resolve gives the "module:attr.path" that symbol names. A symbol is a bare
// name, Class.method, a dotted import path or module:attr; the last two may
// also reach a wheel of the closure. One that names no callable, or several,
// is a fault.NoSuchSymbol.
func Resolve(ctx context.Context, host binder.Host, rt *cpython.Runtime, artifact digest.Digest, closure []digest.Digest, symbol string) (target string, err error) {
	if !wellFormed(symbol) {
		return "", fault.New(fault.NoSuchSymbol, "%.100q is not the name of a Python function", symbol).
			WithHint("give name, Class.method, package.module.name or package.module:name")
	}
	reply, opened, err := environment{host, rt, artifact, closure}.ask(ctx, symbol)
	if err != nil {
		return "", err
	}
	var found answer
	if err := json.Unmarshal(reply, &found); err != nil {
		return "", fmt.Errorf("read what was mined from %s: %w", opened.Name, err)
	}
	if found.Target == "" {
		return "", found.refusal(opened.Name, symbol)
	}
	return found.Target, nil
}

// wellFormed lets a hyphen through, so that read-csv gets its suggestion.
func wellFormed(symbol string) bool {
	return len(symbol) <= maxSymbol &&
		!slices.Contains(strings.Split(strings.Replace(symbol, ":", ".", 1), "."), "") &&
		strings.Count(symbol, ":") <= 1 &&
		!strings.ContainsFunc(symbol, func(r rune) bool {
			return !unicode.In(r, unicode.L, unicode.N, unicode.M) && !strings.ContainsRune("_.:-", r)
		})
}

func (a answer) refusal(project, symbol string) error {
	if len(a.Competing) > 0 {
		listed := strings.Join(a.Competing[:min(len(a.Competing), maxCompeting)], ", ")
		if more := len(a.Competing) - maxCompeting; more > 0 {
			listed += fmt.Sprintf(" and %d more", more)
		}
		return fault.New(fault.NoSuchSymbol, "%q is ambiguous in %s: it could be %s", symbol, project, listed).
			WithHint("give the whole path, as in --symbol %s", a.Competing[0])
	}
	message := cmp.Or(a.Reason, fmt.Sprintf("%s has no %q", cmp.Or(a.Owner, project), a.Missing))
	if nearest := a.nearest(); len(nearest) > 0 {
		message += " (nearest: " + strings.Join(nearest, ", ") + ")"
	}
	return fault.New(fault.NoSuchSymbol, "%s", message).WithHint("`cap mine` lists what %s offers", project)
}

// nearest compares last names, and gives the best path to each.
func (a answer) nearest() []string {
	var names []string
	paths := map[string]string{}
	for _, path := range a.Known {
		if name := path[strings.LastIndexByte(path, '.')+1:]; paths[name] == "" {
			names, paths[name] = append(names, name), path
		}
	}
	nearest := rank.Nearest(a.Missing, names)
	for i, name := range nearest {
		nearest[i] = paths[name]
	}
	return nearest
}
