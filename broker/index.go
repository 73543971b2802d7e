package broker

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/index"
)

// Ability is a contract as listings show it.
type Ability struct {
	ID          string `json:"id"`
	Version     string `json:"version"`
	Description string `json:"description"`
	// Digest is of the contract. Receipts name it.
	Digest   digest.Digest   `json:"digest"`
	Source   index.Origin    `json:"source"`
	Contract *index.Contract `json:"contract"`
	// Shadows are the other contracts of this id, which it hides.
	Shadows []Shadowed `json:"shadows,omitempty"`
}

// Shadowed is a contract that its id alone does not reach.
type Shadowed struct {
	Version string       `json:"version"`
	Source  index.Origin `json:"source"`
}

func abilityOf(entry index.Entry) *Ability {
	return &Ability{
		ID: entry.ID, Version: entry.Version, Description: entry.Description,
		Digest: entry.Fingerprint(), Source: entry.Source, Contract: entry.Contract,
	}
}

// AbilityQuery selects abilities.
type AbilityQuery struct {
	// ID is the start of the ids to list, or the ID[@VERSION] to show.
	ID      string `json:"id,omitempty"`
	Offline bool   `json:"offline,omitempty"`
	Refresh bool   `json:"refresh,omitempty"`
}

// AbilityList is the winning contract of each id, in order.
type AbilityList struct {
	Abilities []*Ability `json:"abilities"`
	// Problems say what was passed over.
	Problems []string `json:"problems,omitempty"`
}

// Abilities lists what can be run by id.
func (b *Broker) Abilities(ctx context.Context, query AbilityQuery) (*AbilityList, error) {
	list := &AbilityList{Abilities: []*Ability{}}
	winners := map[string]*Ability{}
	for source, err := range b.Catalog(ctx, Target{Offline: query.Offline, Refresh: query.Refresh}) {
		if err != nil {
			return nil, err
		}
		var entries []index.Entry
		for entry, err := range source.All() {
			if err != nil {
				return nil, err
			}
			if strings.HasPrefix(entry.ID, query.ID) {
				entries = append(entries, entry)
			}
		}
		slices.SortStableFunc(entries, func(x, y index.Entry) int {
			if x.ID != y.ID {
				return cmp.Compare(x.ID, y.ID)
			}
			return index.Newest(x, y)
		})
		for _, entry := range entries {
			if winner := winners[entry.ID]; winner != nil {
				winner.Shadows = append(winner.Shadows, Shadowed{entry.Version, entry.Source})
				continue
			}
			winners[entry.ID] = abilityOf(entry)
			list.Abilities = append(list.Abilities, winners[entry.ID])
		}
		for _, problem := range source.Problems() {
			list.Problems = append(list.Problems, problem.Error())
		}
	}
	slices.SortFunc(list.Abilities, func(x, y *Ability) int { return cmp.Compare(x.ID, y.ID) })
	return list, nil
}

// Ability gives the contract that a run of the query's id would be held to.
func (b *Broker) Ability(ctx context.Context, query AbilityQuery) (*Ability, error) {
	catalog := b.Catalog(ctx, Target{Offline: query.Offline, Refresh: query.Refresh})
	winner, err := catalog.Resolve(query.ID)
	if err != nil {
		return nil, err
	}
	ability := abilityOf(winner)
	for source, err := range catalog {
		if err != nil {
			break // a later source has no say in what runs
		}
		entries, _ := source.Lookup(winner.ID)
		for _, entry := range entries {
			if entry.Source != winner.Source || entry.Version != winner.Version {
				ability.Shadows = append(ability.Shadows, Shadowed{entry.Version, entry.Source})
			}
		}
	}
	return ability, nil
}
