package resolve

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/capbroker/capbroker/binders/pypi/internal/simple"
	"github.com/capbroker/capbroker/internal/pep440"
)

// project is a project's wheels, as judged against the interpreter.
type project struct {
	// missing says why no source has the project.
	missing error
	// offers are newest first, and best first within a version.
	offers []*offer
}

// offer is one wheel.
type offer struct {
	file    simple.File
	version pep440.Version
	// tagRank is the place of its best tag among the interpreter's, or foreign.
	tagRank     int
	wrongPython bool
}

const foreign = 1 << 30

func (o *offer) fits() bool     { return o.tagRank != foreign && !o.wrongPython }
func (o *offer) String() string { return o.file.Name + " " + o.version.String() }

// judge leaves out each file whose version or Requires-Python cannot be read.
func (c *catalog) judge(files []simple.File) *project {
	p := &project{}
	// A page has thousands of files, and few distinct values.
	versionOf, pythonsOf := remembering(pep440.Parse), remembering(pep440.ParseSpecifier)
	for _, file := range files {
		version, badVersion := versionOf(file.Version)
		pythons, badPythons := pythonsOf(file.RequiresPython)
		if badVersion != nil || badPythons != nil {
			continue
		}
		o := &offer{file: file, version: version, tagRank: foreign, wrongPython: !pythons.Contains(c.python)}
		for _, tag := range file.Tags() {
			if rank, taken := c.tagRanks[tag]; taken {
				o.tagRank = min(o.tagRank, rank)
			}
		}
		p.offers = append(p.offers, o)
	}
	slices.SortFunc(p.offers, func(a, b *offer) int {
		if order := cmp.Or(b.version.Compare(a.version), cmp.Compare(a.tagRank, b.tagRank)); order != 0 {
			return order
		}
		return cmp.Or(compareBuilds(b.file.Build, a.file.Build), strings.Compare(a.file.Filename, b.file.Filename))
	})
	return p
}

func remembering[T any](parse func(string) (T, error)) func(string) (T, error) {
	parsed := map[string]T{}
	return func(text string) (T, error) {
		if value, known := parsed[text]; known {
			return value, nil
		}
		value, err := parse(text)
		if err == nil {
			parsed[text] = value
		}
		return value, err
	}
}

// compareBuilds orders build tags by their leading number, then as text.
func compareBuilds(a, b string) int {
	number := func(build string) int {
		n, _ := strconv.Atoi(strings.TrimSuffix(build, strings.TrimLeft(build, "0123456789")))
		return n
	}
	return cmp.Or(cmp.Compare(number(a), number(b)), strings.Compare(a, b))
}

// candidates lists the best wheel of each version in wanted, in the order to
// try them. Pre-releases are in only if it names one or nothing else fits.
func (p *project) candidates(wanted pep440.Specifier) []*offer {
	var found []*offer
	exact := wanted.Exact()
	for _, o := range p.offers {
		if !o.fits() || o.file.Yanked && !exact && !o.file.Named || !wanted.Contains(o.version) {
			continue
		}
		switch last := len(found) - 1; {
		case last < 0 || found[last].version.Compare(o.version) != 0:
			found = append(found, o)
		case found[last].file.Yanked && !o.file.Yanked:
			found[last] = o
		}
	}
	isPrerelease := func(o *offer) bool { return o.version.Prerelease() }
	if !wanted.NamesPrerelease() && slices.ContainsFunc(found, func(o *offer) bool { return !isPrerelease(o) }) {
		return slices.DeleteFunc(found, isPrerelease)
	}
	return found
}
