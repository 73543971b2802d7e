package ops_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/policy"
	"github.com/capbroker/capbroker/internal/rig"
)

const (
	slugify = `"locator":"text/slugify","input":{"text":"A b"}`
	// granted needs approval, for its variable.
	granted = `{` + slugify + `,"grants":{"env":{"A":"b"}}}`
)

var (
	bot   = ops.Caller{Actor: "bot", Role: ops.Agent}
	other = ops.Caller{Actor: "other", Role: ops.Agent}
	alice = ops.Caller{Actor: "alice", Role: ops.Approver}
)

// served is offline, and its policy also trusts alice to approve and audit.
type served struct {
	*testing.T
	*ops.Service
	broker *broker.Broker
}

func serve(t *testing.T, config ops.Config, rules ...string) served {
	t.Parallel()
	s, home := served{T: t}, rig.TempDir(t)
	rules = append(rules, policy.Default, `permit (principal == Actor::"alice", action in [Action::"approve", Action::"audit"], resource);`)
	s.must(os.WriteFile(filepath.Join(home, "policy.cedar"), []byte(strings.Join(rules, "\n")), 0o600))
	var err error
	s.broker, err = broker.Open(broker.Config{Home: home, Indexes: []string{"http://127.0.0.1:1/simple"}})
	s.must(err)
	t.Cleanup(func() { s.must(s.broker.Close()) })
	config.Offline = true
	s.Service = ops.New(s.broker, config)
	return s
}

func (s served) must(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

// expect takes no code for success. It holds every response to the operation's schema.
func (s served) expect(code fault.Code, caller ops.Caller, operation, request string) any {
	s.Helper()
	response, err := s.Do(s.Context(), caller, operation, []byte(request))
	if code == "" && err != nil || code != "" && !fault.Is(err, code) {
		s.Fatalf("%s %.200s gave %s, not %q", operation, request, encode(err), code)
	}
	if response != nil {
		op, _ := ops.Lookup(operation)
		schema, err := op.ResponseSchema().Resolve(nil)
		s.must(err)
		var document any
		s.must(json.Unmarshal([]byte(encode(response)), &document))
		s.must(schema.Validate(document))
	}
	return response
}

func (s served) execute(code fault.Code, caller ops.Caller, request string) *broker.Result {
	s.Helper()
	result, _ := s.expect(code, caller, "execute", request).(*broker.Result)
	return result
}

func encode(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

func byID(id string) string { return `{"id":"` + id + `"}` }
