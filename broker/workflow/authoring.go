package workflow

import (
	"cmp"
	"context"
	_ "embed"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/capbroker/capbroker/binders/binary"
	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/callflags"
	"github.com/capbroker/capbroker/internal/policy"
)

var (
	//go:embed example.md
	example string
	//go:embed rules.txt
	rules string
)

// AuthoringContext is all that the author of a workflow needs to know.
type AuthoringContext struct {
	Version   string   `json:"version"`
	Rules     []string `json:"rules"`
	Example   string   `json:"example"`
	Providers []string `json:"providers"`
	// Abilities are ids that can also be providers: all but those of configured
	// indexes, which can be many and far away.
	Abilities  []string `json:"abilities"`
	FilesVerbs []string `json:"files_verbs"`
	// Previewable are the verbs that write and can be part of a dry run.
	Previewable []string          `json:"previewable"`
	StepFlags   map[string]string `json:"step_flags"`
	Limits      map[string]int    `json:"limits"`

	Actor         string              `json:"actor"`
	Policy        broker.PolicyReport `json:"policy"`
	WorkingFolder string              `json:"working_folder"`
	policy.Reach
	Sources   []Source `json:"sources"`
	Workflows []Entry  `json:"workflows"`
}

func (e *Engine) providers() []string {
	return append(slices.DeleteFunc(e.parts.Registry.Schemes(), func(scheme string) bool { return scheme == binary.Scheme }), filesProvider)
}

// AuthoringContext describes the format, and what policy allows an actor here. Like
// Plan, it uses no network, process or log.
func (e *Engine) AuthoringContext(ctx context.Context, actor string) (*AuthoringContext, error) {
	c := &AuthoringContext{
		Version: Version, Rules: strings.Split(strings.TrimSpace(rules), "\n"), Example: example,
		Providers: e.providers(), FilesVerbs: filesUsage(), StepFlags: map[string]string{},
		Limits: map[string]int{"file_bytes": mostFileBytes, "steps": mostSteps},
		Actor:  cmp.Or(actor, e.parts.LocalUser), Sources: e.sources(), Workflows: e.List(),
	}
	for _, v := range verbs() {
		if v.previews {
			c.Previewable = append(c.Previewable, v.name)
		}
	}
	stepFlags(new(callflags.Terms)).VisitAll(func(flag *pflag.Flag) { _, c.StepFlags["--"+flag.Name] = pflag.UnquoteUsage(flag) })
	var err error
	if c.Abilities, err = e.parts.LocalAbilities(ctx); err != nil {
		return nil, err
	}
	if c.WorkingFolder, err = workingFolder(); err != nil {
		return nil, err
	}
	if c.Policy, err = e.broker.Policy(); err != nil {
		return nil, err
	}
	if c.Reach, err = e.parts.Registry.Reach(actor, c.WorkingFolder); err != nil {
		return nil, err
	}
	return c, nil
}
