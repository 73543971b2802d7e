package ops_test

import (
	"testing"

	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/receipts/ledger"
)

func TestAnAgentsTotalsAreOfWhatItCanList(t *testing.T) {
	s := serve(t, ops.Config{})
	s.execute("", bot, `{`+slugify+`}`)
	s.execute("", other, `{`+slugify+`}`)
	for actor, want := range map[string]int{"bot": 1, "*ot*": 1, "other": 0} {
		summary, err := s.Summary(t.Context(), bot, ledger.Filter{Actor: []string{actor}})
		if s.must(err); summary.Total != want {
			t.Errorf("for %s, the total is %d", actor, summary.Total)
		}
	}
}
