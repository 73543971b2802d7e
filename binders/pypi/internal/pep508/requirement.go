package pep508

import (
	"fmt"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/internal/pep440"
	"github.com/capbroker/capbroker/internal/wheel"
)

// Requirement is a project and which of its releases will do.
type Requirement struct {
	Name      string   // normalized
	Extras    []string // normalized and sorted
	Specifier pep440.Specifier
	// Direct says that it names a URL. That is not kept: it may hold a credential.
	Direct bool
	Marker Marker
}

// Parse reads "name[extras] specifier ; marker".
func Parse(text string) (Requirement, error) {
	text = strings.TrimSpace(text)
	rest := strings.TrimLeft(text, wheel.NameCharacters)
	name := text[:len(text)-len(rest)]
	if !wheel.ValidName(name) {
		return Requirement{}, fmt.Errorf("%q is not a project's name", name)
	}
	r := Requirement{Name: wheel.Normalize(name)}
	rest, err := r.parseExtras(strings.TrimSpace(rest))
	if err != nil {
		return Requirement{}, err
	}
	versions, marker, marked := strings.Cut(rest, ";")
	if url, direct := strings.CutPrefix(rest, "@"); direct {
		// A URL may hold semicolons, so only one beside a space ends it.
		r.Direct = true
		_, marker, marked = strings.Cut(strings.Replace(strings.ReplaceAll(url, "\t", " "), "; ", " ;", 1), " ;")
	} else {
		versions = strings.TrimSpace(versions)
		if strings.HasPrefix(versions, "(") && strings.HasSuffix(versions, ")") {
			versions = versions[1 : len(versions)-1]
		}
		r.Specifier, err = pep440.ParseSpecifier(versions)
	}
	if marked && err == nil {
		r.Marker, err = parseMarker(marker)
	}
	return r, err
}

func (r *Requirement) parseExtras(text string) (rest string, err error) {
	if !strings.HasPrefix(text, "[") {
		return text, nil
	}
	list, rest, closed := strings.Cut(text[1:], "]")
	if !closed {
		return "", fmt.Errorf("the extras of %s have no closing ]", r.Name)
	}
	for extra := range strings.SplitSeq(list, ",") {
		switch extra = strings.TrimSpace(extra); {
		case wheel.ValidName(extra):
			r.Extras = append(r.Extras, wheel.Normalize(extra))
		case extra != "":
			return "", fmt.Errorf("%q is not an extra's name", extra)
		}
	}
	slices.Sort(r.Extras)
	r.Extras = slices.Compact(r.Extras)
	return strings.TrimSpace(rest), nil
}

// String leaves out the marker.
func (r Requirement) String() string {
	if len(r.Extras) == 0 {
		return r.Name + r.Specifier.String()
	}
	return r.Name + "[" + strings.Join(r.Extras, ",") + "]" + r.Specifier.String()
}
