package index

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/abilitydir"
)

// OfFolder gives the contract of a folder that holds a capability.yaml. Its locator
// is relative to that folder.
func OfFolder(dir string) (*Contract, error) { return ofFolder(abilitydir.Folder{Path: dir}) }

func ofFolder(folder abilitydir.Folder) (*Contract, error) {
	m, err := folder.Manifest()
	if err != nil {
		return nil, err
	}
	return ofManifest(m, folder)
}

func ofManifest(m *abilitydir.Manifest, folder abilitydir.Folder) (*Contract, error) {
	c := &Contract{
		SpecVersion: SpecVersion, ID: m.ID(), Version: m.Version, Name: m.Name, Description: m.Description,
		Effects: m.Effects, Behavior: Behavior(m.Behavior), Tags: m.Tags,
		Metadata: Metadata{
			Locator: m.Run.Locator, Symbol: m.Run.Symbol, Digest: m.Run.Digest, Args: m.Run.Args, Stdio: Stdio(m.Run.Stdio),
			Type: m.Type, Author: m.Author,
		},
	}
	if c.Locator == "" {
		layer, err := folder.Layer()
		if err != nil {
			return nil, err
		}
		c.Locator, c.Digest = "folder:.", digest.FromBytes(layer)
		if folder.Embedded != nil {
			c.Locator = "starter:" + folder.Path
		}
		if !slices.Contains(c.Effects, authority.Opaque) {
			c.Effects = append(slices.Clip(c.Effects), authority.Opaque)
		}
	}
	if err := cmp.Or(c.takeValues(m), c.checkFields()); err != nil {
		return nil, fault.New(fault.Usage, "%s: %s: %w", folder.Path, abilitydir.ManifestName, err).WithHint("correct the file")
	}
	return c, nil
}

func (c *Contract) takeValues(m *abilitydir.Manifest) (err error) {
	if c.Input, c.Output, err = m.Schemas(); err != nil {
		return err
	}
	for i, example := range m.Examples {
		input, badInput := abilitydir.JSON(example.Input)
		output, badOutput := abilitydir.JSON(example.Output)
		if err := cmp.Or(badInput, badOutput); err != nil {
			return fmt.Errorf("example %d: %w", i+1, err)
		}
		if input == nil {
			input = []byte("{}")
		}
		c.Examples = append(c.Examples, Example{Input: input, Output: output})
	}
	return nil
}
