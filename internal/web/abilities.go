package web

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/index"
)

type abilitiesView struct {
	Query     query
	Abilities []*broker.Ability
	// Total counts what the search and the source leave, and Types divides it.
	Total    int
	Types    map[string]int
	Problems []string
	// Previous and Next link to other pages of the list.
	Previous, Next string
}

// typeOf is what a folder calls itself. A contract that has no folder is of no type.
func typeOf(ability *broker.Ability) string { return cmp.Or(ability.Contract.Type, "untyped") }

func (v *visit) abilities() error {
	const perPage = 100
	list, err := v.service.Abilities(v.r.Context(), v.caller, false)
	if err != nil {
		return err
	}
	view := abilitiesView{Query: v.queryOf("abilities", "q", "type", "source"), Types: map[string]int{}, Problems: list.Problems}
	found, err := v.search(view.Query.Get("q"), list.Abilities)
	if err != nil {
		return err
	}
	for _, ability := range found {
		if source := view.Query.Get("source"); source != "" && source != string(ability.Source.Kind) {
			continue
		}
		view.Total++
		view.Types[typeOf(ability)]++
		if kind := view.Query.Get("type"); kind == "" || kind == typeOf(ability) {
			view.Abilities = append(view.Abilities, ability)
		}
	}
	skip, _ := strconv.Atoi(v.field("skip")) // anything else is the first page
	skip = min(max(skip, 0), len(view.Abilities))
	if skip > 0 {
		view.Previous = view.Query.With("skip", strconv.Itoa(skip-perPage))
	}
	if view.Abilities = view.Abilities[skip:]; len(view.Abilities) > perPage {
		view.Abilities, view.Next = view.Abilities[:perPage], view.Query.With("skip", strconv.Itoa(skip+perPage))
	}
	return v.show("abilities", "Abilities", view)
}

// search ranks as it does for agents, and then adds the ids that hold the text, since people type parts of words.
func (v *visit) search(text string, all []*broker.Ability) (found []*broker.Ability, _ error) {
	if text == "" {
		return all, nil
	}
	ranked, err := do[broker.Found](v, "search", broker.FindQuery{Text: text, Limit: 200})
	if err != nil {
		return nil, err
	}
	listed := map[string]bool{}
	for _, match := range ranked.Matches {
		found, listed[match.ID] = append(found, match.Ability), true
	}
	return append(found, slices.DeleteFunc(all, func(a *broker.Ability) bool {
		return listed[a.ID] || !strings.Contains(a.ID, strings.ToLower(text))
	})...), nil
}

func (v *visit) ability() error {
	ability, err := v.service.Ability(v.r.Context(), v.r.PathValue("id"))
	if err != nil {
		return err
	}
	// A version may reach a contract that the id alone does not.
	usual, err := v.service.Ability(v.r.Context(), ability.ID)
	if err != nil {
		return err
	}
	return v.show("ability", ability.ID, struct {
		*broker.Ability
		Installable bool
	}{ability, usual.Source.Kind == index.Configured && usual.Digest == ability.Digest})
}

func (v *visit) refresh() error {
	var list *broker.AbilityList
	err := v.service.InTurn(v.r.Context(), func() (err error) {
		list, err = v.service.Abilities(v.r.Context(), v.caller, true)
		return err
	})
	if err != nil {
		return err
	}
	if len(list.Problems) > 0 {
		// An index that is down is a problem only of the reading that asked it.
		return v.show("failure", "Not everything could be read again", fault.New(fault.Unavailable, "%s", strings.Join(list.Problems, "\n")))
	}
	return v.goTo("abilities", fmt.Sprintf("Every source was read again. There are %d abilities.", len(list.Abilities)))
}

func (v *visit) install() error {
	installed, err := v.service.Install(v.r.Context(), v.caller, v.field("id"), digest.Digest(v.field("digest")))
	if err != nil {
		return err
	}
	return v.goTo("abilities/"+installed.ID, fmt.Sprintf("Installed %s. It stays at this version, whatever the index later holds.", installed.Contract.Ref()))
}
