package broker

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/index"
	"github.com/capbroker/capbroker/internal/abilitydir"
	"github.com/capbroker/capbroker/internal/home"
	"github.com/capbroker/capbroker/workload"
)

// contractsOf gives valid, pinned contracts whose paths are absolute.
func (b *Broker) contractsOf(ctx context.Context, target Target, contractFile string) ([]*index.Contract, error) {
	name := strings.TrimPrefix(target.Locator, "folder:")
	if _, err := os.Stat(name); err == nil || !strings.Contains(name, ":") {
		switch extension := filepath.Ext(name); {
		case extension == ".wasm":
			target.Locator = "wasm:" + name
		case extension == ".whl":
			target.Locator = "pypi:" + name
		case contractFile != "":
			return nil, fault.New(fault.Usage, "%s is not a locator, a module or a wheel", name).WithHint("give a folder or a contract alone, without --contract")
		default:
			target.Locator, contractFile = "", name
		}
	}
	target.Locator = abilitydir.Anchor(target.Locator, home.Locate("."))
	if contractFile = cmp.Or(contractFile, describingFolder(target.Locator)); contractFile == "" {
		return b.mineContracts(ctx, target)
	}
	entry, err := index.ReadEntry(contractFile)
	if err != nil {
		return nil, err
	}
	if target.Locator != "" && entry.Locator == "folder:." {
		entry.Digest, entry.Effects = "", nil // they were those of the folder's own files
	}
	entry.Locator, entry.Symbol = cmp.Or(target.Locator, entry.Target()), cmp.Or(target.Symbol, entry.Symbol)
	return []*index.Contract{entry.Contract}, b.tie(ctx, entry.Contract, target)
}

// describingFolder is the folder of a locator's file, if the contract there is for that file.
func describingFolder(locator string) string {
	if _, file, _ := strings.Cut(locator, ":"); filepath.IsAbs(file) {
		if entry, err := index.ReadEntry(filepath.Dir(file)); err == nil && entry.Target() == locator {
			return entry.Dir
		}
	}
	return ""
}

// tie fills in the digest and the effects that a contract leaves out, and checks those that it states.
func (b *Broker) tie(ctx context.Context, c *index.Contract, how Target) error {
	if err := c.Validate(); err != nil {
		return fault.New(fault.Usage, "the contract of %.80s: %w", c.ID, err).WithHint("correct it")
	}
	how.Locator, how.Symbol = c.Locator, c.Symbol
	if err := b.pin(&how); err != nil {
		return err
	}
	binding, err := b.describe(ctx, how, nil)
	if err != nil {
		return err
	}
	c.Locator = b.lasting(how, binding)
	c.Digest = cmp.Or(c.Digest, index.ArtifactOf(binding).Digest)
	if c.Effects == nil {
		c.Effects = binding.Authority.Effects
	}
	return c.CheckBinding(binding)
}

func (b *Broker) mineContracts(ctx context.Context, target Target) ([]*index.Contract, error) {
	symbol := target.Symbol
	target.Symbol = ""
	if err := b.pin(&target); err != nil {
		return nil, err
	}
	binding, candidates, err := b.registry.Mine(ctx, target)
	const hint = "describe it in a contract or a capability.yaml, and give that as --contract"
	if fault.Is(err, fault.Unsupported) && binding == nil && !strings.HasPrefix(target.Locator, "pypi:") {
		err = fault.From(err).WithHint(hint)
	}
	if err != nil {
		return nil, err
	}
	contracts := index.Mined(binding, b.lasting(target, binding), candidates, symbol)
	if len(contracts) == 0 {
		return nil, fault.New(fault.NoSuchSymbol, "%s has no %s to index", binding.Locator, cmp.Or(symbol, "public function")).
			WithHint("`cap mine` lists what it has; for a command, %s", hint)
	}
	return contracts, nil
}

// lasting is a locator that will still give the binding's artifact when a version or a tag has moved on.
func (b *Broker) lasting(target Target, binding *binder.Binding) string {
	source, _ := b.registry.Origin(target) // it has just been bound
	switch {
	case binding.Substrate == "pypi" && source.Kind == workload.FromIndex:
		var extras string
		if open, end := strings.Index(target.Locator, "["), strings.Index(target.Locator, "]"); open > 0 && end > open {
			extras = target.Locator[open : end+1]
		}
		return strings.Replace(binding.ImmutableArtifact, "==", extras+"==", 1)
	case source.Kind == workload.FromRegistry:
		return binding.ImmutableArtifact
	}
	return binding.Locator
}

// relative makes a locator's absolute path start from dir, so that it survives a move of both.
func relative(locator, dir string) string {
	scheme, file, _ := strings.Cut(locator, ":")
	if within, err := filepath.Rel(dir, file); err == nil && filepath.IsAbs(file) {
		if !strings.HasPrefix(within, "../") {
			within = "./" + within
		}
		return scheme + ":" + within
	}
	return locator
}
