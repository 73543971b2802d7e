package workflow

import (
	"cmp"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/rank"
)

// Version is the one version of the format.
const Version = "v1"

// The limits of a workflow file.
const (
	mostFileBytes = 1 << 20
	mostSteps     = 1000
	// mostExpandedBytes bounds the YAML with its aliases written out.
	mostExpandedBytes = 8 << 20
	mostProblems      = 200
)

// Workflow is a parsed file.
type Workflow struct {
	Name string `json:"name"`
	// Digest is of the whole file, prose included.
	Digest      digest.Digest `json:"digest"`
	Description string        `json:"description,omitempty"`
	Inputs      []Input       `json:"inputs"`
	Steps       []Step        `json:"steps"`
}

// Input is a value that the caller gives.
type Input struct {
	Name        string  `json:"name"`
	Line        int     `json:"line"`
	Description string  `json:"description,omitempty"`
	Required    bool    `json:"required"`
	Default     *string `json:"default,omitempty"`
}

// Step is one call, as it is written.
type Step struct {
	Name     string   `json:"name,omitempty"`
	Line     int      `json:"line"`
	Provider string   `json:"provider,omitempty"`
	Binary   string   `json:"binary,omitempty"`
	Args     []string `json:"args"`
	// With holds the flags of cap for a Binary, whose Args are its own.
	With []string `json:"with,omitempty"`

	// lines has the line of each of Args and then of With, if they came from Markdown.
	lines []int
}

// Problem is one reason that a workflow cannot run.
type Problem struct {
	// Line is of the Markdown file, and Step counts from 1. Each is 0 if none applies.
	Line int `json:"line"`
	Step int `json:"step,omitempty"`
	*fault.Error
}

type problems []Problem

func (p *problems) add(line, step int, err error) {
	if err != nil && !p.full() {
		*p = append(*p, Problem{line, step, fault.From(err)})
	}
}

func (p problems) full() bool { return len(p) >= mostProblems }

func (p problems) sorted() []Problem {
	slices.SortStableFunc(p, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return append([]Problem{}, p...)
}

func invalid(format string, args ...any) *fault.Error { return fault.New(fault.Usage, format, args...) }

// suggest gives an error the nearest known name as its hint, if one is near.
func suggest(err *fault.Error, name string, known []string) *fault.Error {
	const longest = 100
	if near := rank.Nearest(name[:min(len(name), longest)], known); len(near) > 0 {
		return err.WithHint("did you mean %s?", near[0])
	}
	return err
}
