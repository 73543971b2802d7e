package ops_test

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

func TestEveryOperationAnswersAsItsSchemaSays(t *testing.T) {
	s := serve(t, ops.Config{})
	s.expect("", bot, "plan", granted)
	s.expect("", bot, "inspect", `{"locator":"text/slugify"}`)
	s.expect(fault.Unsupported, bot, "mine", `{"locator":"text/slugify"}`)
	s.expect("", bot, "search", `{"text":"slugify"}`)
	s.expect("", bot, "need", `{"text":"slugify text","input":{"text":"A b"}}`)
	s.expect(fault.NoSuchSymbol, bot, "need", `{"text":"fly to the moon"}`)
	s.expect("", bot, "compose", `{"text":"normalize text then slugify text","input":{"text":"A b"}}`)

	id := s.execute(fault.ApprovalRequired, bot, granted).Receipt.ID
	if shown := s.expect("", alice, "refused", byID(id)).(*broker.Refused); shown.Payload.Env["A"] != "b" {
		t.Errorf("the approver is shown %+v", shown.Payload)
	}
	s.expect(fault.PolicyDenied, ops.Caller{Actor: "mallory", Role: ops.Approver}, "approve", byID(id))
	s.expect("", alice, "approve", byID(id))
	s.execute(fault.ApprovalRequired, other, granted)
	if approval := s.execute("", bot, granted).Receipt.Approval; approval.Approver != "alice" {
		t.Errorf("the approval is %+v", approval)
	}
	s.execute(fault.ApprovalRequired, bot, granted)
}

func TestReconcilingIsInTheCallersName(t *testing.T) {
	s := serve(t, ops.Config{})
	lost := *s.execute("", bot, `{`+slugify+`}`).Receipt
	lost.ID, lost.State = receipts.NewID(), receipts.Unknown
	log, err := s.broker.Parts().Registry.Ledger()
	s.must(err)
	s.must(log.Append(&lost))
	request := `{"id":"` + lost.ID + `","state":"failed"}`
	s.expect(fault.PolicyDenied, ops.Caller{Actor: "mallory", Role: ops.Approver}, "reconcile", request)
	s.expect("", alice, "reconcile", request)
	if seen := s.expect("", bot, "receipt", byID(lost.ID)).(*ops.Record); seen.Reconciliation.Actor != "alice" {
		t.Errorf("it was reconciled as %+v", seen.Reconciliation)
	}
}

func TestRolesAndNames(t *testing.T) {
	s := serve(t, ops.Config{})
	for _, operation := range []string{"approve", "refused", "reconcile"} {
		s.expect(ops.Forbidden, ops.Caller{Actor: "alice", Role: ops.Agent}, operation, "")
		s.expect(ops.Forbidden, ops.Caller{Actor: "alice", Role: ops.Auditor}, operation, "")
	}
	s.expect(ops.UnknownOperation, bot, "Execute", granted)
	for _, caller := range []ops.Caller{alice, {Actor: "bot"}, {Role: ops.Agent}, {Actor: s.broker.Parts().LocalUser, Role: ops.Agent}} {
		s.execute(ops.Forbidden, caller, granted)
	}
}

func TestAnAgentSeesOnlyItsOwnRuns(t *testing.T) {
	s := serve(t, ops.Config{})
	var ids []string
	for _, caller := range []ops.Caller{bot, other, bot, other} {
		ids = append(ids, s.execute("", caller, `{`+slugify+`}`).Receipt.ID)
	}
	s.expect("", bot, "receipt", byID(ids[0]))
	s.expect("", alice, "receipt", byID(ids[1]))
	s.expect(fault.NotFound, bot, "receipt", byID(ids[1]))
	s.expect(fault.NotFound, bot, "receipts", `{"before":"`+ids[1]+`"}`)
	s.expect(fault.PolicyDenied, ops.Caller{Actor: "mallory", Role: ops.Auditor}, "receipts", "")
	for request, want := range map[string][]string{"": {ids[2], ids[0]}, `{"limit":1}`: {ids[2]}, `{"before":"` + ids[2] + `"}`: {ids[0]}} {
		var got []string
		for _, record := range s.expect("", bot, "receipts", request).(*ops.Records).Receipts {
			got = append(got, record.ID)
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s lists %v, not %v", request, got, want)
		}
	}
}

func TestAPersonIsAskedOnlyIfPolicyWouldListen(t *testing.T) {
	s := serve(t, ops.Config{})
	asked, caller := 0, bot
	caller.Ask = func(context.Context, []*broker.Plan) (bool, error) { asked++; return true, nil }
	s.execute(fault.ApprovalRequired, caller, granted)
	caller.AsksLocalUser = true
	receipt := s.execute("", caller, granted).Receipt
	if asked != 1 || receipt.Actor != "bot" || receipt.Approval.Approver != s.broker.Parts().LocalUser {
		t.Errorf("after %d questions, %s ran with %+v", asked, receipt.Actor, receipt.Approval)
	}
}

func TestInputLosesNoDigit(t *testing.T) {
	s := serve(t, ops.Config{})
	const input = `{"text": "<\u0061>", "n":12345678901234567890123.50}`
	result, _ := s.Do(t.Context(), bot, "execute", []byte(`{"locator":"native:text/slugify","input":`+input+`}`))
	if got := result.(*broker.Result).Receipt.InputDigest; got != digest.FromString(input) {
		t.Errorf("the guest was given other bytes: %s", got)
	}
}

func TestLimitsHaveCeilings(t *testing.T) {
	s := serve(t, ops.Config{Most: authority.Limits{TimeoutMillis: 5000}})
	for _, limit := range []string{"timeoutMs", "memoryBytes", "pids", "cpus", "scratchBytes", "outputBytes"} {
		result := s.execute(fault.Usage, bot, `{`+slugify+`,"limits":{"`+limit+`":5000000000}}`)
		if !strings.Contains(result.Error.Message, "limits."+limit) {
			t.Errorf("the error for %s is %q", limit, result.Error)
		}
		s.execute(fault.Usage, bot, `{`+slugify+`,"limits":{"`+limit+`":-1}}`)
	}
	if limits := s.execute("", bot, `{`+slugify+`}`).Receipt.Limits; limits.TimeoutMillis != 5000 || limits.OutputBytes != ops.DefaultOutputBytes {
		t.Errorf("the defaults are %+v", limits)
	}
	s.execute(fault.TooLarge, bot, `{"locator":"x","stdin":"`+strings.Repeat("a", ops.MostRequestBytes)+`"}`)
	long := strings.Repeat("a", 5000)
	s.execute(fault.TooLarge, bot, `{"locator":"`+long+`"}`)
	s.execute(fault.TooLarge, bot, `{`+slugify+`,"grants":{"env":{"`+long+`":""}}}`)
	s.execute(fault.ApprovalRequired, bot, `{`+slugify+`,"grants":{"env":{"A":"`+long+`"}}}`)
	s.execute(fault.TooLarge, bot, `{`+slugify+`,"grants":{"net":[`+strings.Repeat(`"localhost",`, 256)+`"localhost"]}}`)
	s.execute(fault.TooLarge, bot, `{"locator":"x","args":[`+strings.Repeat(`"",`, 100_000)+`""]}`)
}

func TestTheQueueIsBounded(t *testing.T) {
	s := serve(t, ops.Config{Running: 1, Waiting: 1})
	holder, holding, release, done := bot, make(chan bool), make(chan bool), make(chan error)
	holder.AsksLocalUser, holder.Ask = true, func(context.Context, []*broker.Plan) (bool, error) { holding <- true; return <-release, nil }
	go func() { _, err := s.Do(t.Context(), holder, "execute", []byte(granted)); done <- err }()
	<-holding

	waiter := bot
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	waiter.Progress = func(string) { cancel() }
	work, err := s.Admit(waiter, "execute", []byte(granted))
	s.must(err)
	if running, waiting := s.Load(); running != 1 || waiting != 1 {
		t.Errorf("%d run and %d wait", running, waiting)
	}
	s.execute(ops.Overloaded, other, granted)
	s.expect(fault.NotFound, alice, "approve", byID("0"))
	if result, _ := work(ctx); result.(*broker.Result).State != receipts.Cancelled {
		t.Errorf("a call that gave up is %s", encode(result))
	}
	release <- true
	s.must(<-done)
	if running, waiting := s.Load(); running+waiting != 0 {
		t.Errorf("%d still run and %d wait", running, waiting)
	}
}

func TestErrorsNameTheField(t *testing.T) {
	s := serve(t, ops.Config{})
	for request, want := range map[string]string{
		`{}`:                                       `"locator" is missing`,
		`{"locator":null}`:                         `"locator" is missing`,
		`[]`:                                       "the request must be of type object",
		`{"locator":"a"} {}`:                       "not JSON",
		"{\"locator\":\"\xff\"}":                   "not UTF-8",
		`{"Locator":"a"}`:                          `no field "Locator"`,
		`{"locator":"a","locator":"b"}`:            `"locator" is given twice`,
		`{"args":["a",1]}`:                         "args[1] must be of type string",
		`{"limits":{"pids":1.5}}`:                  "limits.pids must be of type integer",
		`{"locator":"a","stdinBase64":"?"}`:        "stdinBase64 has illegal base64",
		`{"grants":{"env":{"A":null}}}`:            "grants.env.A must be of type string",
		`{"grants":{"mounts":[{"x":1}]}}`:          `no field "grants.mounts[0].x"`,
		`{` + slugify + `,"stdin":"a"}`:            "only one of input, stdin",
		`{"locator":"a","grants":{"net":["a/b"]}}`: `"a/b" is not HOST`,
	} {
		if _, err := s.Do(t.Context(), bot, "execute", []byte(request)); !fault.Is(err, fault.Usage) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, not %s", request, err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(granted))
	f.Add([]byte(`{"stdin" : "a\n\ud800\ud83d\ude00", "locator":"a", "input": [ 1.0, {"stdin":"b"} ] ,"stdinBase64":"Y\u0051=\n="}`))
	f.Add([]byte(`{"locator":"a","stdin":null,"input":null,"stdinBase64":"","grants":{"env":{"input":"b"}}}`))
	f.Add([]byte(`{"locator":"a","args":["b"],"PINS":[{}],"stdinBase64":"YQ==","limits":{"cpus":1}}`))
	op, _ := ops.Lookup("execute")
	f.Fuzz(func(t *testing.T, encoded []byte) {
		var request ops.ExecuteRequest
		if ops.Decode(encoded, op.RequestSchema(), &request) != nil {
			return
		}
		if request.Actor != "" || request.Pins != nil || request.Describe {
			t.Errorf("%s set %+v", encoded, request.Target)
		}
		var want ops.ExecuteRequest
		if err := json.Unmarshal(encoded, &want); err != nil || !reflect.DeepEqual(request, want) {
			t.Errorf("%s gave %+v, and encoding/json %+v, %v", encoded, request, want, err)
		}
	})
}

func TestHintsOfferNoFlagToApprove(t *testing.T) {
	s := serve(t, ops.Config{}, `forbid (principal, action == Action::"run", resource) unless { context.approved };`)
	for operation, request := range map[string]string{
		"plan": granted, "execute": granted, "need": `{"text":"slugify text","input":{"text":"A b"}}`,
		"compose": `{"text":"normalize text then slugify text","input":{"text":"A b"}}`,
	} {
		response, _ := s.Do(t.Context(), bot, operation, []byte(request))
		if text := encode(response); strings.Contains(text, "--approve") || !strings.Contains(text, "`cap approve") {
			t.Errorf("%s gave %s", operation, text)
		}
	}
}
