package mcp_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/mcp"
)

func TestTools(t *testing.T) {
	t.Parallel()
	c := newSite(t, broker.Config{}, "text/slugify").overStdio(versions[1], nil)
	var readOnly []string
	for tool, err := range c.Tools(t.Context(), nil) {
		c.must(err)
		if tool.Description == "" {
			t.Errorf("%s has no description", tool.Name)
		}
		if tool.Annotations.ReadOnlyHint {
			readOnly = append(readOnly, tool.Name)
		}
	}
	if got := fmt.Sprint(readOnly); got != "[capability_inspect capability_receipt capability_search text_slugify]" {
		t.Errorf("the read-only tools are %s", got)
	}

	id := c.call("text_slugify", `{"text":"A b"}`).Receipt.ID
	for _, want := range []struct {
		tool, arguments, text string
		isError               bool
	}{
		{"text_slugify", `{"text":"A b"}`, `{"state":"completed","output":"a-b","receiptId":"`, false},
		{"text_slugify", `{"text":"a","locator":"text/normalize"}`, "bad_input", true},
		{"capability_search", `{"text":"slugify"}`, `"example":{"input":{"text"`, false},
		{"capability_inspect", `{"locator":"text/slugify"}`, `"required":["text"]`, false},
		{"capability_inspect", `{"locator":"text/slugify","actor":"root"}`, `no field \"actor\"`, true},
		{"capability_need", `{"text":"slugify text","input":{"text":"A b"}}`, `"steps":[{"ability":"text/slugify"`, false},
		{"capability_need", `{"text":"fly to the moon"}`, "no ability surely does", true},
		{"capability_compose", `{"text":"normalize text then slugify text","input":{"text":" A  b"}}`, `"output":"a-b"`, false},
		{"capability_execute", `{"locator":"text/slugify","approve":true}`, `no field \"approve\"`, true},
		{"capability_receipt", `{"id":"` + id + `"}`, `"actor":"bot"`, false},
		{"capability_receipt", `{"id":"nothing"}`, "not_found", true},
	} {
		if got := c.call(want.tool, want.arguments); got.isError != want.isError || !strings.Contains(got.text, want.text) {
			t.Errorf("%s %s gave %s", want.tool, want.arguments, got.text)
		}
	}
	if got := c.call("capability_execute", `{}`); got.State != "failed" || got.Error.Code != fault.Usage {
		t.Errorf("a malformed call has no run document: %s", got.text)
	}

	long := c.call("text_slugify", `{"text":"`+strings.Repeat("a", 100_000)+`"}`)
	if len(long.Output) != 100_002 || len(long.text) > 17_000 || !strings.Contains(long.text, "bytes left out") {
		t.Errorf("a long output has %d bytes, and %d as text", len(long.Output), len(long.text))
	}
	for _, abilities := range [][]string{{"text/slugfy"}, {"text/slugify", "text/slugify@1.0.0"}} {
		if _, err := mcp.New(t.Context(), c.service, mcp.Config{Abilities: abilities}); err == nil {
			t.Errorf("%s became tools", abilities)
		}
	}
}

func TestAMalformedLineEndsNothing(t *testing.T) {
	t.Parallel()
	in := strings.Repeat("a", mcp.MostMessageBytes+1) + "\n{bad\n[]\r\n\n" + `{"jsonrpc":"2.0","id":7,"method":"ping"}`
	s := newSite(t, broker.Config{})
	var out strings.Builder
	s.must(s.server.ServeStdio(t.Context(), "bot", strings.NewReader(in), &out))
	for _, want := range []string{"is over 16 MiB", "-32700", `-32600,"message":"a batch`, `"id":7,"result"`} {
		if strings.Count(out.String(), want) != 1 {
			t.Errorf("the replies lack %s:\n%s", want, &out)
		}
	}
}
