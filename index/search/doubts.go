package search

import (
	"fmt"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/index/search/internal/english"
)

// doubts is strict, since a gap costs a second try and a wrong run costs trust.
func (j judgement) doubts() []string {
	doubts := []string{}
	var unmet []string
	var specific []hit
	for _, h := range j.hits {
		if h.sure&inTags != 0 && !j.hasTagWith(h) {
			h.sure = h.sure&^inTags | inDetail
		}
		if doubt := j.objection(h); doubt != "" {
			doubts = append(doubts, fmt.Sprintf(doubt, h.Word))
		} else if !h.Generic && (h.sure == 0 || h.sure&inGist == 0 && (len(specific) == 0 || h.Side != 0)) {
			// A passing mention does not meet the first word, which is most often the verb, or either end of a conversion.
			unmet = append(unmet, h.Word)
		} else if h.Stored() && h.sure&(inGist|inFields) == 0 {
			unmet = append(unmet, h.Word)
		}
		if !h.Generic {
			specific = append(specific, h)
		}
	}
	if len(unmet) > 0 {
		doubts = append(doubts, fmt.Sprintf("it does not cover %q", strings.Join(unmet, ", ")))
	}
	switch {
	case len(doubts) > 0:
	case j.profile.makes() && hasSide(specific, english.Source) && hasSide(specific, english.Product) && !slices.ContainsFunc(specific, hit.agrees):
		doubts = append(doubts, "it converts between other things")
	case !j.names(specific) && !j.describes(specific):
		doubts = append(doubts, "the request does not say what it does")
	}
	return doubts
}

// objection is a format for a word that the contract has in another role, or is silent on.
func (j judgement) objection(h hit) string {
	switch {
	case h.reversed() && h.side == english.Source:
		return "it takes %q, and does not give it"
	case h.reversed():
		return "it gives %q, and does not take it"
	case h.Negated && h.sure == 0:
		return "it does not rule out %q"
	case h.Altered && j.profile.inspects && h.sure&(inHeading|inSummary) != 0:
		return "it only reads %q"
	case !h.Generic && h.Side == english.Product && h.side == 0 && h.sure&inSubject != 0 && !hasSide(j.hits, english.Source):
		return "it does not say that it makes %q"
	}
	return ""
}

func (j judgement) has(name string) bool { return j.share(name, asSynonym) == 1 }

func hasSide(hits []hit, side english.Side) bool {
	return slices.ContainsFunc(hits, func(h hit) bool { return h.Side&side != 0 })
}

// hasTagWith keeps "table" from meeting the tag "table of contents" on its own.
func (j judgement) hasTagWith(h hit) bool {
	alone := judgement{hits: []hit{h}}
	return slices.ContainsFunc(strings.Split(j.profile.tags, ","), func(tag string) bool { return alone.share(tag, asSynonym) > 0 && j.has(tag) })
}

// names reports whether the request calls the ability by its name or its id.
func (j judgement) names(specific []hit) bool {
	p := j.profile
	return j.has(p.name) && p.name != p.subject || j.has(p.action) && (p.subject == "" || j.has(p.subject) || len(specific) > len(strings.Fields(p.action)))
}

// describes reports whether the request keeps to the contract's gist, and has its
// deed or its product. A topic alone, such as "phone numbers", has neither.
func (j judgement) describes(specific []hit) bool {
	if slices.ContainsFunc(specific, func(h hit) bool { return h.sure&inGist == 0 }) {
		return false
	}
	// Whatever edits a PDF gives a PDF, so to ask for the subject is not to ask for the action.
	acts := j.profile.action == "" || j.share(j.profile.action, asSynonym) > 0
	agrees := slices.ContainsFunc(specific, func(h hit) bool {
		return h.Side == english.Product && h.agrees() && (acts || h.sure&inSubject == 0)
	})
	if len(specific) < 2 {
		return agrees && j.has(j.profile.subject)
	}
	// An action such as "convert" is generic, so any conversion has it.
	converts := j.profile.action == "" && slices.ContainsFunc(j.hits, func(h hit) bool { return h.Side == english.Product || h.sure&inAction != 0 })
	// And any question has the verb "get".
	gets := j.profile.deed == "" && j.profile.inspects && j.has(j.profile.subject)
	return agrees || converts || gets || j.has(j.profile.deed)
}
