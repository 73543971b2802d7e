package native

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/rank"
	"github.com/capbroker/capbroker/isolation/builtin"
	"github.com/capbroker/capbroker/workload"
)

// Binder is a binder.MetabolicBinder and a binder.Sourcer.
type Binder struct{ functions builtin.Table }

// New binds the functions of a table, which must also be the registry's backend.
func New(functions builtin.Table) *Binder { return &Binder{functions} }

// Info identifies the binder.
func (*Binder) Info() binder.Info {
	return binder.Info{ID: "cap/native", Substrate: "native", Scheme: "native"}
}

// Source is the built-in index, under the function's id.
func (*Binder) Source(req binder.Request) (workload.Origin, error) {
	return workload.Origin{Kind: workload.FromIndex, Name: strings.TrimPrefix(req.Locator, "native:")}, nil
}

// Bind stores the function's id and version, which stand for its code.
func (b *Binder) Bind(_ context.Context, req binder.Request, host binder.Host) (*binder.Binding, error) {
	id := strings.TrimPrefix(req.Locator, "native:")
	function, ok := b.functions[id]
	if !ok {
		known := slices.Sorted(maps.Keys(b.functions))
		if near := rank.Nearest(id, known); len(near) > 0 {
			known = near
		}
		return nil, fault.New(fault.NoSuchSymbol, "there is no built-in %q", id).WithHint("try %s", strings.Join(known, ", "))
	}
	if req.Symbol != "" && req.Symbol != id {
		return nil, fault.New(fault.Usage, "%s is one function, and has no symbols", req.Locator).WithHint("leave out --symbol")
	}
	description := fmt.Sprintf(`{"id":%q,"version":%q}`, id, function.Version)
	d := digest.FromString(description)
	if !host.Has(d) {
		if _, err := host.Put(strings.NewReader(description), d); err != nil {
			return nil, err
		}
	}
	return &binder.Binding{
		ImmutableArtifact: fmt.Sprintf("native:%s@%s", id, d),
		Authority:         authority.Authority{Complete: true, Effects: function.Effects},
		Evidence:          []string{fmt.Sprintf("built into cap: the digest is of the name %s and the version %s, not of code", id, function.Version)},
		Materials:         []workload.Material{{Role: workload.Artifact, PURL: "pkg:generic/cap/" + id + "@" + function.Version, Digest: d}},
		Workload:          workload.Workload{Kind: workload.Builtin, Convention: workload.Call, Module: d, Symbol: id},
	}, nil
}
