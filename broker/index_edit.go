package broker

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/index"
	"github.com/capbroker/capbroker/internal/filestamp"
	"github.com/capbroker/capbroker/internal/home"
)

// IndexAddition names abilities to add to the user's index, or to the project's.
type IndexAddition struct {
	// Target is a locator, or the path of a module, a wheel, a contract or an ability's folder.
	Target
	// ContractFile is the path of a contract or an ability's folder that describes
	// the target. Without one, a file's own folder may describe it, or else it is mined.
	ContractFile string `json:"contractFile,omitempty"`
	Project      bool   `json:"project,omitempty"`
}

func (b *Broker) ownIndex(project bool) index.Origin {
	if project {
		return index.Origin{Kind: index.Project, Location: b.sources().ProjectIndex()}
	}
	return index.Origin{Kind: index.User, Location: b.sources().UserIndex}
}

// AddAbilities pins the target, and indexes its contracts in place of any of the
// same id and version. It runs no code of the target.
func (b *Broker) AddAbilities(ctx context.Context, addition IndexAddition) (added []*Ability, err error) {
	contracts, err := b.contractsOf(ctx, addition.Target, addition.ContractFile)
	if err != nil {
		return nil, err
	}
	own, replaced := b.ownIndex(addition.Project), map[string]bool{}
	for _, c := range contracts {
		if addition.Project {
			c.Locator = relative(c.Locator, filepath.Dir(own.Location))
		}
		replaced[c.Ref()] = true
		added = append(added, abilityOf(index.Entry{Contract: c, Source: own}))
	}
	err = index.Update(own.Location, func(f *index.File) error {
		f.Contracts = append(slices.DeleteFunc(f.Contracts, func(c *index.Contract) bool { return replaced[c.Ref()] }), contracts...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return added, nil
}

// IndexRemoval names abilities to take out of the user's index, or the project's.
type IndexRemoval struct {
	// ID is ID[@VERSION], in which * stands for any part of a word.
	ID      string `json:"id"`
	Project bool   `json:"project,omitempty"`
}

// RemoveAbilities returns what it removed, which is never nothing.
func (b *Broker) RemoveAbilities(removal IndexRemoval) (removed []*Ability, err error) {
	own := b.ownIndex(removal.Project)
	absent := fault.New(fault.NotFound, "%s is not in %s", removal.ID, own.Location).
		WithHint("`cap index list` shows each source; give --project for the project's index, and delete a folder yourself")
	if filestamp.Of(own.Location) == "" {
		return nil, absent
	}
	err = index.Update(own.Location, func(f *index.File) error {
		f.Contracts = slices.DeleteFunc(f.Contracts, func(c *index.Contract) bool {
			byID, _ := path.Match(removal.ID, c.ID)
			byRef, _ := path.Match(removal.ID, c.Ref())
			if byID || byRef {
				removed = append(removed, abilityOf(index.Entry{Contract: c, Source: own}))
			}
			return byID || byRef
		})
		if len(removed) == 0 {
			return absent
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return removed, nil
}

// IndexBuild describes a static index.
type IndexBuild struct {
	// Targets are as in an IndexAddition. Without any, the project's abilities are
	// published, and bound with the options of How.
	Targets []string `json:"targets,omitempty"`
	How     Target   `json:"how,omitzero"`
	// Links are further indexes to ask after this one.
	Links []string `json:"links,omitempty"`
	Out   string   `json:"out"`
	// KeyFile, if set, signs it.
	KeyFile string `json:"keyFile,omitempty"`
}

// BuiltIndex is what BuildIndex wrote.
type BuiltIndex struct {
	File      string        `json:"file"`
	Digest    digest.Digest `json:"digest"`
	Contracts int           `json:"contracts"`
	Signed    bool          `json:"signed"`
	// Local are the abilities that name files, and so cannot be run from a server's copy.
	Local []string `json:"local,omitempty"`
}

// BuildIndex writes an index in which every contract is pinned and fits its artifact.
func (b *Broker) BuildIndex(ctx context.Context, build IndexBuild) (*BuiltIndex, error) {
	contracts, err := b.toPublish(ctx, build)
	if err != nil {
		return nil, err
	}
	if len(contracts) == 0 && len(build.Links) == 0 {
		return nil, fault.New(fault.NotFound, "the project has no abilities to publish").WithHint("name some, or add them with `cap index add --project`")
	}
	built := &BuiltIndex{File: build.Out, Contracts: len(contracts), Signed: build.KeyFile != ""}
	for _, c := range contracts {
		if portable := relative(c.Locator, filepath.Dir(home.Locate(build.Out))); portable != c.Locator {
			c.Locator, built.Local = portable, append(built.Local, c.Ref())
		}
	}
	if built.Digest, err = (&index.File{Indexes: build.Links, Contracts: contracts}).Write(build.Out, build.KeyFile); err != nil {
		return nil, err
	}
	return built, nil
}

func (b *Broker) toPublish(ctx context.Context, build IndexBuild) (contracts []*index.Contract, _ error) {
	target := build.How
	for _, target.Locator = range build.Targets {
		found, err := b.contractsOf(ctx, target, "")
		if err != nil {
			return nil, err
		}
		contracts = append(contracts, found...)
	}
	if len(build.Targets) > 0 {
		return contracts, nil
	}
	for source, err := range index.Open(ctx, index.Options{Project: b.config.Project, Cache: b.sources().Cache}) {
		if err != nil {
			return nil, err
		}
		if problems := source.Problems(); len(problems) > 0 {
			return nil, problems[0]
		}
		for entry, err := range source.All() {
			if err == nil {
				entry.Locator = entry.Target()
				err = b.tie(ctx, entry.Contract, target)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", source.Origin().Location, err)
			}
			contracts = append(contracts, entry.Contract)
		}
	}
	return contracts, nil
}
