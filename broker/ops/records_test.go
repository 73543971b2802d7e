package ops_test

import (
	"slices"
	"testing"

	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/fault"
)

func TestAFilterNeverWidensWhatAnAgentSees(t *testing.T) {
	s, starred := serve(t, ops.Config{}), ops.Caller{Actor: "*", Role: ops.Agent}
	ran, refused := s.execute("", bot, `{`+slugify+`}`).Receipt.ID, s.execute(fault.ApprovalRequired, bot, granted).Receipt.ID
	others := s.execute(fault.ApprovalRequired, other, granted).Receipt.ID
	for _, c := range []struct {
		caller ops.Caller
		filter string
		want   []string
	}{
		{alice, `{"state":["rejected"],"since":"1h"}`, []string{others, refused}},
		{bot, `{"state":["rejected"]}`, []string{refused}},
		{bot, `{"actor":["*"]}`, []string{refused, ran}},
		{bot, `{"actor":["other"]}`, nil},
		{starred, `{}`, nil},
		{alice, `{"until":"2020-01-01"}`, nil},
	} {
		var got []string
		for _, record := range s.expect("", c.caller, "receipts", `{"filter":`+c.filter+`}`).(*ops.Records).Receipts {
			got = append(got, record.ID)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("for %s, %s lists %v, not %v", c.caller.Actor, c.filter, got, c.want)
		}
	}
	for _, filter := range []string{`{"state":["done"]}`, `{"since":"soon"}`, `{"actors":["bot"]}`, `{"actor":[""]}`} {
		s.expect(fault.Usage, bot, "receipts", `{"filter":`+filter+`}`)
	}
}
