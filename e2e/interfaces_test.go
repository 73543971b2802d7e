//go:build e2e

package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/client"
	"github.com/capbroker/capbroker/e2e/lab"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/policy"
	"github.com/capbroker/capbroker/internal/wheeltest"
	"github.com/capbroker/capbroker/receipts"
)

// servedHome has a server, and a policy that lets the agent "bot" bind a local image and module.
type servedHome struct {
	*user
	server        *lab.Server
	bot           *client.Client
	image, module string
}

func newServedHome(t *testing.T, env ...string) *servedHome {
	h := &servedHome{user: newUser(t, root, env...), module: "wasm:" + modulePath}
	h.image, _ = pushBusybox(t, startRegistry(t))
	token := strings.TrimSpace(h.cap(0, "tokens", "create", "bot", "--role", "agent"))
	rules := policy.Default + fmt.Sprintf(`permit (principal, action == Action::"bind", resource) when { [%q, %q].contains(resource.name) };`,
		strings.TrimSuffix(strings.TrimPrefix(h.image, "oci:"), ":1.36"), modulePath)
	check(t, os.WriteFile(filepath.Join(h.home, policy.FileName), []byte(rules), 0o600))
	serve := exec.Command(capPath, "serve")
	serve.Dir, serve.Env = h.dir, h.env
	var err error
	h.server, err = lab.StartServer(serve)
	check(t, err)
	t.Cleanup(func() { check(t, h.server.Stop()) })
	h.bot = &client.Client{URL: h.server.URL, Token: token}
	return h
}

// approveStanding has a call refused, and approves all like it.
func (h *servedHome) approveStanding(request ops.ExecuteRequest) {
	h.t.Helper()
	refused, err := h.bot.Execute(h.t.Context(), request)
	if !fault.Is(err, fault.ApprovalRequired) {
		h.t.Fatalf("got %v, want a refusal", err)
	}
	h.cap(0, "approve", refused.Receipt.ID, "--standing", "2h")
}

func asJSON(t *testing.T, value any) string {
	encoded, err := json.Marshal(value)
	check(t, err)
	return string(encoded)
}

// A door makes a call as "bot", and returns the run's document.
type door func(t *testing.T, request ops.ExecuteRequest) string

func (h *servedHome) cliDoor(_ *testing.T, r ops.ExecuteRequest) string {
	args := []string{capPath, "run", r.Locator, "--output", "json", "--actor", "bot", "--max-output", fmt.Sprint(r.Limits.OutputBytes)}
	for flag, value := range map[string]string{"--symbol": r.Symbol, "--input": string(r.Input) + r.Stdin, "--idempotency-key": r.IdempotencyKey, "--run-id": r.RunID} {
		if value != "" {
			args = append(args, flag, value)
		}
	}
	if r.Limits.TimeoutMillis > 0 {
		args = append(args, "--timeout", fmt.Sprint(r.Limits.TimeoutMillis, "ms"))
	}
	stdout, _ := h.command(slices.Concat(args, []string{"--"}, r.Args)...).Output() // the document says how it ended
	return string(stdout)
}

func (h *servedHome) goDoor(index string) door {
	b, err := broker.Open(broker.Config{Home: h.home, Indexes: []string{index}, Python: "/usr/bin/python3"})
	check(h.t, err)
	h.t.Cleanup(func() { check(h.t, b.Close()) })
	return func(t *testing.T, r ops.ExecuteRequest) string {
		call := broker.Call{Target: r.Target, Args: r.Args, Input: append(r.Input, r.Stdin...), Limits: r.Limits, IdempotencyKey: r.IdempotencyKey, RunID: r.RunID}
		call.Actor = "bot"
		result, _ := b.Run(t.Context(), call)
		return asJSON(t, result)
	}
}

func (h *servedHome) httpDoor(t *testing.T, r ops.ExecuteRequest) string {
	result, _ := h.bot.Execute(t.Context(), r)
	return asJSON(t, result)
}

func (h *servedHome) asyncDoor(t *testing.T, r ops.ExecuteRequest) string {
	call, err := h.bot.Submit(t.Context(), r)
	check(t, err)
	result, _ := h.bot.Wait(t.Context(), call.ID)
	return asJSON(t, result)
}

func (h *servedHome) rpcDoor(t *testing.T, r ops.ExecuteRequest) string {
	cmd := h.command(capPath, "rpc", "--actor", "bot")
	cmd.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"execute","params":` + asJSON(t, r) + "}\n")
	reply := decode[struct {
		Result json.RawMessage
		Error  struct{ Data json.RawMessage }
	}](t, expect(t, 0, cmd))
	return string(reply.Result) + string(reply.Error.Data)
}

func (h *servedHome) mcpDoor(transport sdk.Transport) door {
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(h.t.Context(), transport, nil)
	check(h.t, err)
	h.t.Cleanup(func() { _ = session.Close() })
	return func(t *testing.T, r ops.ExecuteRequest) string {
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "capability_execute", Arguments: r})
		check(t, err)
		return asJSON(t, result.StructuredContent)
	}
}

type bearerTransport string

func (token bearerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(request)
}

// sameDocuments compares all but what differs from one run to the next.
func sameDocuments(t *testing.T, door, path string, got, want any) {
	switch path {
	case ".receipt.id", ".receipt.startedAt", ".receipt.endedAt", ".receipt.resolvedAt", ".receipt.usage", ".receipt.standby",
		".receipt.controls.identity.mechanism", // it names the run's own uid
		".error.hint":                          // it names the receipt
		return
	case ".receipt.streams.stdin":
		// Only the CLI has a stdin besides its input, and records that it was empty.
		if stream, _ := want.(map[string]any); got == nil && stream["size"] == 0.0 {
			return
		}
	}
	gotFields, _ := got.(map[string]any)
	wantFields, _ := want.(map[string]any)
	if gotFields == nil || wantFields == nil {
		equal(t, door+path, asJSON(t, got), asJSON(t, want))
		return
	}
	all := maps.Clone(gotFields)
	maps.Copy(all, wantFields)
	for name := range all {
		sameDocuments(t, door, path+"."+name, gotFields[name], wantFields[name])
	}
}

func TestEveryInterfaceGivesTheSameResultsAndReceipts(t *testing.T) {
	t.Parallel()
	index := wheeltest.Serve(t, wheeltest.Wheel{Name: "divider", Files: map[string]string{"divider.py": "from operator import truediv as divide\n"}})
	h := newServedHome(t, "CAP_INDEX_URL="+index.URL, "CAP_PYTHON=/usr/bin/python3")
	doors := map[string]door{
		"CLI": h.cliDoor, "Go": h.goDoor(index.URL), "HTTP": h.httpDoor, "HTTP, async": h.asyncDoor, "JSON-RPC": h.rpcDoor,
		"MCP":       h.mcpDoor(&sdk.CommandTransport{Command: h.command(capPath, "mcp-serve", "--actor", "bot")}),
		"MCP, HTTP": h.mcpDoor(&sdk.StreamableClientTransport{Endpoint: h.server.URL + "/mcp", HTTPClient: &http.Client{Transport: bearerTransport(h.bot.Token)}}),
	}
	request := func(locator, fields string) ops.ExecuteRequest {
		r := decode[ops.ExecuteRequest](t, "{"+fields+"}")
		r.Locator, r.Limits.OutputBytes = locator, 4096
		return r
	}
	const brief = `"limits":{"timeoutMs":100}`
	h.approveStanding(request(h.image, ``))
	h.approveStanding(request(h.image, brief))
	h.approveStanding(request("pypi:divider", `"symbol":"divider.divide"`))
	keyed := request(h.image, `"args":["echo","once"],"idempotencyKey":"k"`)
	recorded := map[string]bool{decode[document](t, h.httpDoor(t, keyed)).Receipt.ID: true}

	for _, c := range []struct {
		name    string
		request ops.ExecuteRequest
		// want is the state, the error's code, the output and stdout.
		want string
	}{
		{"ability", request("text/slugify", `"input":{"text":"A b"},"runId":"r"`), `completed  "a-b" `},
		{"bad input", request("text/slugify", `"input":{"text":1}`), "rejected bad_input null "},
		{"image", request(h.image, `"args":["echo","hi"]`), "completed  null hi\n"},
		{"module with stdin", request(h.module, `"args":["cat"],"stdin":"é"`), "completed  null é"},
		{"function", request("pypi:divider", `"symbol":"divider.divide","input":[1,2]`), "completed  0.5 "},
		{"exception", request("pypi:divider", `"symbol":"divider.divide","input":[1,0]`), "failed exception null "},
		{"exit status", request(h.image, `"args":["false"]`), "failed exit_status null "},
		{"timeout", request(h.image, `"args":["busybox","sleep","60"],`+brief), "failed timeout null "},
		{"unapproved", request(h.image, `"limits":{"timeoutMs":5000}`), "rejected approval_required null "},
		{"denied", request(h.image[:strings.LastIndex(h.image, "/")]+"/other:1", ``), "rejected policy_denied null "},
		{"unknown locator", request("nope:x", ``), "failed unknown_locator null "},
		{"replay", keyed, "completed  null "},
		{"reused key", request(h.image, `"idempotencyKey":"k"`), "rejected conflict null "},
	} {
		t.Run(c.name, func(t *testing.T) {
			var first string
			for _, name := range slices.Sorted(maps.Keys(doors)) {
				text := doors[name](t, c.request)
				got := decode[document](t, text)
				equal(t, name, fmt.Sprintf("%s %s %s %s", got.State, got.Error.Code, got.Output, got.Stdout), c.want)
				first = cmp.Or(first, text)
				sameDocuments(t, name, "", decode[any](t, text), decode[any](t, first))
				if id := got.Receipt.ID; id != "" {
					equal(t, name+"'s receipt being an earlier one", recorded[id], c.name == "replay")
					recorded[id] = true
				}
			}
		})
	}
	logged := query[[]receipts.Receipt](h.user, 0, "receipts", "list", "--limit", "0")
	unreturned := slices.DeleteFunc(slices.Clone(logged), func(r receipts.Receipt) bool { return recorded[r.ID] })
	equal(t, "the receipts besides those returned", len(unreturned), 3)
	equal(t, "the receipts in the log", len(logged), len(recorded)+3)
	h.cap(0, "receipts", "verify")
}

func TestTheExamplesRun(t *testing.T) {
	t.Parallel()
	h := newServedHome(t)
	const short = "\"hello-world\"\ncompleted as bot"
	for example, wants := range map[string][]string{
		"go run ./examples/go":                     {short},
		"python3 examples/python/slugify_async.py": {short},
		"sh examples/curl/slugify.sh":              {`"output":"hello-world"`, `{"receipts":[{`},
	} {
		argv := strings.Fields(example)
		cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
		cmd.Dir, cmd.Env = lab.Source("."), append(os.Environ(), "CAP_URL="+h.bot.URL, "CAP_TOKEN="+h.bot.Token)
		stdout := expect(t, 0, cmd)
		for _, want := range wants {
			contains(t, example, stdout, want)
		}
	}

	contains(t, "the tokens", h.cap(0, "tokens", "list"), "active")
	h.cap(0, "tokens", "revoke", "bot")
	_, err := h.bot.Receipts(t.Context(), ops.ReceiptsRequest{})
	contains(t, "a revoked token's call", fmt.Sprint(err), "revoked")
	equal(t, "the active tokens", h.cap(0, "tokens", "list"), "")
	log, err := os.ReadFile(filepath.Join(h.dir, "serve.log"))
	check(t, err)
	equal(t, "the log holding the token", bytes.Contains(log, []byte(h.bot.Token)), false)
}
