package rpc

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/ops"
)

var bot = ops.Caller{Actor: "bot", Role: ops.Agent}

func newService(t testing.TB) *ops.Service {
	b, err := broker.Open(broker.Config{Home: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { b.Close() })
	return ops.New(b, ops.Config{Offline: true})
}

func request(id, method, params string) string {
	if id != "" {
		id = `"id":` + id + ","
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0",%s"method":%q,"params":%s}`, id, method, params)
}

const slugify = `{"locator":"text/slugify","input":{"text":"A b"}}`

// outline gives each reply's id, and its state or error code.
func outline(t *testing.T, replies string) (parts []string) {
	for line := range strings.Lines(replies) {
		var batch []json.RawMessage
		if json.Unmarshal([]byte(line), &batch) == nil {
			var inner []string
			for _, reply := range batch {
				inner = append(inner, outline(t, string(reply))...)
			}
			parts = append(parts, fmt.Sprint(inner))
			continue
		}
		var reply struct {
			JSONRPC string
			ID      json.RawMessage
			Result  *struct{ State string }
			Error   *struct{ Code int }
		}
		if err := json.Unmarshal([]byte(line), &reply); err != nil || reply.JSONRPC != "2.0" || (reply.Result == nil) == (reply.Error == nil) {
			t.Fatalf("%s is not a reply: %v", line, err)
		} else if reply.Error != nil {
			parts = append(parts, fmt.Sprintf("%s:%d", reply.ID, reply.Error.Code))
		} else {
			parts = append(parts, fmt.Sprintf("%s:%s", reply.ID, reply.Result.State))
		}
	}
	return parts
}

func TestReplies(t *testing.T) {
	service, run := newService(t), request("1", "execute", slugify)
	for _, c := range [][2]string{
		{run, "1:completed"},
		{"\uFEFF" + run + "\r\n\n", "1:completed"},
		{request("12345678901234567890", "execute", `{"locator":"no/such"}`), "12345678901234567890:failed"},
		{request("null", "execute", slugify), "null:completed"},
		{request("", "execute", slugify), ""},
		{request("", "nothing", "{}"), ""},
		{request(`"a"`, "nothing", "{}"), `"a":-32601`},
		{request("1", "execute", `{"approve":true}`), "1:-32602"},
		{request("1", "execute", `[]`), "1:-32602"},
		{request("1", "approve", `{"id":"0"}`), "1:-32001"},
		{request("1", "receipt", `{"id":"x"}`), "1:-32000"},
		{request("1", "execute", `"text"`), "1:-32600"},
		{request("{}", "execute", slugify), "null:-32600"},
		{`{"id":1,"method":"receipts"}`, "1:-32600"},
		{`{"jsonrpc":"2.0","method":1}`, "null:-32600"},
		{`{"jsonrpc":"2.0","method`, "null:-32700"},
		{`{"jsonrpc":"2.0","id":1,"method":"search","params":{"text":}}`, "null:-32700"},
		{`[` + run, "null:-32700"},
		{`null`, "null:-32600"},
		{`[]`, "null:-32600"},
		{`[1,null]`, "[null:-32600 null:-32600]"},
		{"[" + strings.Repeat("1,", mostInBatch) + "1]", "null:-32600"},
		{"[" + request("", "receipts", "{}") + "]", ""},
		{"[" + run + "," + request("", "receipts", "{}") + "," + request("2", "nothing", "{}") + "]", "[1:completed 2:-32601]"},
		{strings.Repeat("x", mostLineBytes+1) + "\n1", "null:-32600 null:-32600"},
	} {
		var out strings.Builder
		if err := Serve(t.Context(), service, bot, strings.NewReader(c[0]), &out); err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(outline(t, out.String()), " "); got != c[1] {
			t.Errorf("%.200s gave %s, not %s", c[0], got, c[1])
		}
	}
}

func TestASlowCallHoldsUpNoOther(t *testing.T) {
	caller, release := bot, make(chan bool)
	caller.AsksLocalUser, caller.Ask = true, func(context.Context, []*broker.Plan) (bool, error) { return <-release, nil }
	slow := request("1", "execute", strings.Replace(slugify, "{", `{"grants":{"env":{"A":"b"}},`, 1))
	service := newService(t)
	replies, out := io.Pipe()
	go func() {
		out.CloseWithError(Serve(t.Context(), service, caller, strings.NewReader(slow+"\n"+request("2", "execute", slugify)), out))
	}()
	reader := bufio.NewReader(replies)
	first, _ := reader.ReadString('\n')
	release <- true
	rest, err := io.ReadAll(reader)
	if got := fmt.Sprint(outline(t, first+string(rest))); err != nil || got != "[2:completed 1:completed]" {
		t.Errorf("the replies are %s: %v", got, err)
	}
}

func TestAResultThatCannotBeEncodedFailsOnlyItsRequest(t *testing.T) {
	deep := json.RawMessage(strings.Repeat("[", 10_001) + strings.Repeat("]", 10_001))
	if got := fmt.Sprint(outline(t, string(slices.Concat(respond([]byte("1"), "result", deep)...)))); got != "[1:-32603]" {
		t.Errorf("the reply is %s", got)
	}
}

func FuzzServe(f *testing.F) {
	f.Add("[" + request("1", "receipt", `{"id":"a"}`) + ",1]\n{")
	service := newService(f)
	f.Fuzz(func(t *testing.T, lines string) {
		var out strings.Builder
		// This role can run nothing.
		if err := Serve(t.Context(), service, ops.Caller{Actor: "bot", Role: ops.Auditor}, strings.NewReader(lines), &out); err != nil {
			t.Fatal(err)
		}
		outline(t, out.String())
	})
}
