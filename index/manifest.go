package index

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/abilitydir"
	"github.com/capbroker/capbroker/internal/filestamp"
	"github.com/capbroker/capbroker/internal/home"
)

// contractName is a folder's contract, if it has no manifest.
const contractName = "contract.json"

// ReadEntry reads an ability's folder, its capability.yaml, or a contract in JSON.
// A contract in JSON is not validated, as its locator may be given apart.
func ReadEntry(name string) (entry Entry, err error) {
	name = home.Locate(name)
	if filepath.Base(name) == abilitydir.ManifestName {
		name = filepath.Dir(name)
	}
	has := func(file string) bool { return filestamp.Of(filepath.Join(name, file)) != "" }
	if has(contractName) && !has(abilitydir.ManifestName) {
		name = filepath.Join(name, contractName)
	} else if info, err := os.Stat(name); err == nil && info.IsDir() {
		c, err := ofFolder(abilitydir.Folder{Path: name})
		return Entry{Contract: c, Dir: name}, err
	}
	saved, err := readSaved(name)
	if err != nil {
		return entry, err
	}
	c, err := Parse(saved)
	if err != nil {
		return entry, fault.New(fault.Usage, "%s is not a contract: %w", name, err).WithHint("`cap index show text/slugify --output json` holds one")
	}
	return Entry{Contract: c, Dir: filepath.Dir(name)}, nil
}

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
