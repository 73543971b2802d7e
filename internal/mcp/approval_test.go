package mcp_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/home"
	"github.com/capbroker/capbroker/internal/policy"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/internal/wasmtest"
)

func (c client) refused(o outcome) {
	c.Helper()
	if !o.isError || o.Error.Code != fault.ApprovalRequired || !strings.Contains(o.text, "cap approve "+o.Receipt.ID) {
		c.Errorf("it was not refused with a receipt to approve: %s", o.text)
	}
}

func TestThePersonAtAStdioClientApproves(t *testing.T) {
	t.Parallel()
	for _, version := range versions {
		var answer *sdk.ElicitResult
		var shown []string
		c := newSite(t, broker.Config{}).overStdio(version, answering(func(message string) (*sdk.ElicitResult, error) {
			shown = append(shown, message)
			return answer, nil
		}))
		for _, answer = range []*sdk.ElicitResult{reply("decline", true), reply("cancel", true), reply("accept", false), {Action: "accept"}} {
			c.refused(c.call("capability_execute", granted))
		}
		answer = reply("accept", true)
		ran := c.call("capability_execute", granted)
		if ran.isError || ran.Receipt.Actor != "bot" || ran.Receipt.Approval.Method != "prompt" || ran.Receipt.Approval.Approver != c.broker.Parts().LocalUser {
			t.Fatalf("%s: %s", version, ran.text)
		}
		c.refused(c.call("capability_execute", strings.Replace(granted, "A b", strings.Repeat("a", 20_000), 1)))
		if len(shown) != 5 || !strings.Contains(shown[4], `    input "{\"text\":\"A b\"}"`) || !strings.Contains(shown[4], ran.Receipt.BindingDigest.String()) {
			t.Errorf("%s: the person was shown %q", version, shown)
		}
	}
}

func TestOtherwiseTheReceiptIsApproved(t *testing.T) {
	t.Parallel()
	never := answering(func(string) (*sdk.ElicitResult, error) {
		t.Error("someone who cannot approve was asked")
		return reply("accept", true), nil
	})
	broken := answering(func(string) (*sdk.ElicitResult, error) { return nil, errors.New("no window") })
	for _, c := range []client{
		newSite(t, broker.Config{}).overStdio(versions[1], nil), newSite(t, broker.Config{}).overStdio(versions[0], broken),
		newSite(t, broker.Config{}).overHTTP(versions[0], never), newSite(t, broker.Config{}).overHTTP(versions[1], never),
		withRule(t, `forbid (principal, action == Action::"approve", resource) when { context.method == "prompt" };`).overStdio(versions[1], never),
	} {
		refusal := c.call("capability_execute", granted)
		c.refused(refusal)
		_, err := c.broker.Approve(broker.ApproveRequest{ReceiptID: refusal.Receipt.ID})
		c.must(err)
		if ran := c.call("capability_execute", granted); string(ran.Output) != `"a-b"` {
			t.Error(ran.text)
		}
	}
}

func withRule(t *testing.T, rule string) site {
	dir := rig.TempDir(t)
	site{T: t}.must(os.WriteFile(filepath.Join(dir, "policy.cedar"), []byte(policy.Default+rule), 0o600))
	return newSite(t, broker.Config{Home: dir})
}

func TestOverHTTPAnAnswerIsTheActorsOwn(t *testing.T) {
	t.Parallel()
	s := withRule(t, `permit (principal == Actor::"bot", action == Action::"approve", resource);`)
	for _, version := range versions {
		c := s.overHTTP(version, answering(func(string) (*sdk.ElicitResult, error) { return reply("accept", true), nil }))
		if ran := c.call("capability_execute", granted); ran.isError || ran.Receipt.Approval.Approver != "bot" {
			t.Errorf("%s: %s", version, ran.text)
		}
	}
}

func TestAnAnswerIsNotANewRun(t *testing.T) {
	t.Parallel()
	s := withRule(t, `permit (principal == Actor::"bot", action == Action::"approve", resource);`)
	for _, version := range versions {
		var draining atomic.Bool
		s.hooks.End, s.hooks.Begin = func() {}, func(newRun bool) error {
			if newRun && draining.Load() {
				return errors.New("draining")
			}
			return nil
		}
		c := s.overHTTP(version, answering(func(string) (*sdk.ElicitResult, error) { draining.Store(true); return reply("accept", true), nil }))
		if answered, late := c.call("capability_execute", granted), c.call("capability_execute", granted); answered.isError || !strings.Contains(late.text, "draining") {
			t.Errorf("%s: got %s, then %s", version, answered.text, late.text)
		}
	}
}

func TestAnAnswerCoversOnlyItsQuestion(t *testing.T) {
	t.Parallel()
	path := home.Locate(wasmtest.File(t, "a.wasm", wasmtest.Print("one").Bytes()))
	options := answering(nil)
	options.MultiRoundTrip = &sdk.MultiRoundTripOptions{Disabled: true}
	c := withRule(t, fmt.Sprintf(`permit (principal, action == Action::"bind", resource) when { resource.name == %q };`, path)).overStdio(versions[1], options)
	send := func(arguments, state string) *sdk.CallToolResult {
		result, err := c.CallTool(t.Context(), &sdk.CallToolParams{
			Name: "capability_execute", Arguments: json.RawMessage(arguments), RequestState: state,
			InputResponses: sdk.InputResponseMap{"approve": reply("accept", true)},
		})
		c.must(err)
		return result
	}
	state := send(granted, "").RequestState
	if state == "" || !send(granted, "made up").NeedsInput() || !send(strings.Replace(granted, "A b", "other", 1), state).NeedsInput() {
		t.Error("an answer counted for a question that was not asked")
	}
	if c.read(send(granted, state)).State != "completed" || !send(granted, state).NeedsInput() {
		t.Error("an answer did not count exactly once")
	}

	module := `{"locator":"wasm:` + path + `","grants":{"env":{"A":"b"}}}`
	state = send(module, "").RequestState
	c.must(os.WriteFile(path, wasmtest.Print("another").Bytes(), 0o600))
	c.refused(c.read(send(module, state)))
}

func TestASessionIsOneActors(t *testing.T) {
	t.Parallel()
	s := newSite(t, broker.Config{})
	url := s.listen()
	c := s.connect(&sdk.StreamableClientTransport{Endpoint: url + "bot"}, versions[0], nil)
	for actor, want := range map[string]int{"bot": http.StatusOK, "other": http.StatusNotFound, "": http.StatusForbidden, s.broker.Parts().LocalUser: http.StatusForbidden} {
		request, _ := http.NewRequest(http.MethodPost, url+actor, strings.NewReader(`{"jsonrpc":"2.0","id":"x","method":"ping"}`))
		request.Header = http.Header{"Mcp-Session-Id": {c.ID()}, "Content-Type": {"application/json"}, "Accept": {"*/*"}}
		response, err := http.DefaultClient.Do(request)
		s.must(err)
		if response.Body.Close(); response.StatusCode != want {
			t.Errorf("%q got %s with bot's session", actor, response.Status)
		}
	}
}

func TestAChainIsOneQuestion(t *testing.T) {
	t.Parallel()
	var shown []string
	s := withRule(t, `forbid (principal, action == Action::"run", resource) unless { context.approved };`)
	c := s.overStdio(versions[1], answering(func(message string) (*sdk.ElicitResult, error) {
		shown = append(shown, message)
		return reply("accept", true), nil
	}))
	ran := c.call("capability_compose", `{"text":"normalize text then slugify text","input":{"text":"A b"}}`)
	if string(ran.Output) != `"a-b"` || len(shown) != 1 || strings.Count(shown[0], "binding sha256:") != 2 {
		t.Errorf("after %q it gave %s", shown, ran.text)
	}
}
