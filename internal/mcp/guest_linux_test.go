package mcp_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/internal/wheeltest"
	"github.com/capbroker/capbroker/receipts/ledger"
)

const guest = `
import os, sys, time
seen = []

def visit():
    """Leave a mark, and report those of earlier calls."""
    found = seen + os.listdir("/tmp") + list(os.environ.get("MARK", "")) + list(sys.stdin.read())
    seen.append("global")
    open("/tmp/mark", "w").close()
    os.environ["MARK"] = "x"
    print("not a message")
    return found

def digits(n): return str(n)

def wait(): time.sleep(100)
`

func TestPythonGuests(t *testing.T) {
	t.Parallel()
	index := wheeltest.Serve(t, wheeltest.Wheel{Name: "guest", Files: map[string]string{"guest.py": guest}})
	s := newSite(t, broker.Config{Indexes: []string{index.URL}, Standbys: 2})
	running := make(chan bool, 100)
	options := &sdk.ClientOptions{ProgressNotificationHandler: func(_ context.Context, notice *sdk.ProgressNotificationClientRequest) {
		if strings.HasSuffix(notice.Params.Message, "running") {
			running <- true
		}
	}}
	c := s.overStdio(versions[0], options)
	approved := func(symbol string) string {
		call := `{"locator":"pypi:guest","symbol":"` + symbol + `"}`
		_, err := s.broker.Approve(broker.ApproveRequest{ReceiptID: c.call("capability_execute", call).Receipt.ID, Standing: true})
		s.must(err)
		return call
	}

	if listed := c.call("capability_inspect", `{"locator":"pypi:guest","query":"mark"}`); !strings.Contains(listed.text, `"total":1,"candidates":[{"path":"guest.visit"`) {
		t.Errorf("inspecting gave %s", listed.text)
	}

	visit := approved("visit")
	for range 4 {
		if ran := c.call("capability_execute", visit); string(ran.Output) != "[]" || ran.Stdout != "not a message\n" {
			t.Errorf("a call found something of the last: %s", ran.text)
		}
	}

	const big = "123456789012345678901234567890"
	if ran := c.call("capability_execute", strings.Replace(approved("digits"), "}", `,"input":[`+big+`]}`, 1)); string(ran.Output) != `"`+big+`"` {
		t.Errorf("digits were lost: %s", ran.text)
	}

	wait := approved("wait")
	for _, c := range []client{c, s.overHTTP(versions[0], options), s.overHTTP(versions[1], options)} {
		ctx, cancel := context.WithCancel(t.Context())
		params := &sdk.CallToolParams{Name: "capability_execute", Arguments: json.RawMessage(wait)}
		params.SetProgressToken("p")
		go c.CallTool(ctx, params) //nolint:errcheck // it is cancelled
		<-running
		if ran := c.call("capability_execute", visit); ran.isError {
			t.Errorf("beside a slow call: %s", ran.text)
		}
		cancel()
		for busy := 1; busy > 0; busy, _ = s.service.Load() {
			time.Sleep(5 * time.Millisecond)
		}
		for last, err := range s.broker.Receipts(ledger.Query{Limit: 1}) {
			if s.must(err); last.Receipt.State != "cancelled" {
				t.Errorf("the cancelled call is %s", last.Receipt.State)
			}
		}
	}
}
