package registry

import (
	"context"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/workload"
)

type toyBinder struct{ binder.MetabolicBinder }

func (toyBinder) Info() binder.Info { return binder.Info{Scheme: "toy"} }

type toyMiner struct{ toyBinder }

func (toyMiner) Mine(context.Context, *binder.Binding, binder.Host) ([]binder.Candidate, error) {
	return nil, nil
}

type idleMiner struct{ toyMiner }

func (idleMiner) Mines() bool { return false }

func TestMiningIsSuggestedOnlyWhereItWorks(t *testing.T) {
	for b, want := range map[binder.MetabolicBinder]string{toyBinder{}: "`cap inspect`", toyMiner{}: "`cap mine`", idleMiner{}: "`cap inspect`"} {
		a := &attempt{Outcome: Outcome{Receipt: &receipts.Receipt{Locator: "toy:x"}}, registry: &Registry{config: Config{Binders: []binder.MetabolicBinder{b}}}}
		if a.raised(&workload.Exception{Kind: workload.NoSuchSymbol}); !strings.Contains(a.Err.Hint, want) {
			t.Errorf("for a %T: %s", b, a.Err.Hint)
		}
	}
}
