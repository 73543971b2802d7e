package ops_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/home"
	"github.com/capbroker/capbroker/internal/wasmtest"
)

func TestNoFieldApprovesOrChangesTheActor(t *testing.T) {
	s := serve(t, ops.Config{})
	for _, field := range []string{
		"approve", "Approve", "approval", "approver", "actor", "Actor", "-", "role", "pins", "PINS", "pin\u017f", "describe",
		"contract", "Target", "Terms", "isolation", "trustedRoot", "trustedKeys", "indexUrl", "policy",
	} {
		for _, op := range ops.Table() {
			caller := ops.Caller{Actor: "bot", Role: op.Roles[0]}
			if _, err := s.Do(t.Context(), caller, op.Name, fmt.Appendf(nil, `{%q:true}`, field)); err == nil || !strings.Contains(err.Error(), "there is no field") {
				t.Errorf("%s took %s: %v", op.Name, field, err)
			}
		}
	}
	smuggled := `{"locator":"native:text/slugify","input":{"approve":true,"actor":"alice"},"runId":"--approve","grants":{"env":{"CAP_ACTOR":"alice"}}}`
	if receipt := s.execute(fault.ApprovalRequired, bot, smuggled).Receipt; receipt.Actor != "bot" || receipt.Approval != nil {
		t.Errorf("the receipt is %s", encode(receipt))
	}
}

// Each request is made with a path that is absent, then a file, then a link. The answers must not differ.
func TestNoRequestTellsOfAHostFile(t *testing.T) {
	s := serve(t, ops.Config{})
	dir := home.Locate(t.TempDir())
	module, target := wasmtest.Print("private").Bytes(), filepath.Join(dir, "elsewhere")
	s.must(os.WriteFile(target, module, 0o700))
	path := filepath.Join(dir, "a-1-py3-none-any.whl")

	var requests [][2]string
	for _, locator := range []string{
		"wasm:%s", "WASM:%s", "wasm:file://%s", "oci:%s", "oci:%s:tag", "pypi:%s", "pypi:file://%s", "pypi:a @ file://%s", "folder:%s", "binary:%s",
		"starter:../../..%s", "native:%s", "%s", "pkg:pypi/a@1?download_url=file://%s", "pkg:pypi/a@1?repository_url=file://%s",
		"pkg:pypi/a@1?file_name=%s", "pkg:oci/a?repository_url=%s", "pkg:docker/a?repository_url=file://%s",
	} {
		locator = fmt.Sprintf(locator, path)
		for _, operation := range []string{"execute", "plan", "inspect", "mine"} {
			requests = append(requests,
				[2]string{operation, fmt.Sprintf(`{"locator":%q}`, locator)},
				[2]string{operation, fmt.Sprintf(`{"locator":"pypi:a","runtime":%q}`, locator)})
		}
	}
	for _, grants := range []string{
		`{"mounts":[{"host":"%s","guest":"/in"}]}`, `{"mounts":[{"host":"%s/..","guest":"/in"}]}`, `{"mounts":[{"host":"%s","guest":"in"}]}`,
		`{"secrets":[{"name":"S","source":"file:%s"}]}`,
	} {
		terms := `"idempotencyKey":"k","grants":` + fmt.Sprintf(grants, path) + "}"
		requests = append(requests,
			[2]string{"execute", `{` + slugify + `,` + terms}, [2]string{"plan", `{` + slugify + `,` + terms},
			[2]string{"need", `{"text":"slugify text","input":{"text":"a"},` + terms}, [2]string{"receipts", `{"limit":1}`})
	}

	// Even a person who would approve anything cannot let these through.
	caller := bot
	caller.AsksLocalUser, caller.Ask = true, func(context.Context, []*broker.Plan) (bool, error) { return true, nil }
	varying := regexp.MustCompile(`"(id|\w+At)":"[^"]*"`)
	first := map[int]string{}
	for _, create := range []func() error{
		func() error { return nil },
		func() error { return os.WriteFile(path, module, 0o700) },
		func() error { os.Remove(path); return os.Symlink(target, path) },
	} {
		s.must(create())
		for i, request := range requests {
			response, err := s.Do(t.Context(), caller, request[0], []byte(request[1]))
			if plan, _ := response.(*broker.Plan); err == nil && request[0] != "receipts" && (plan == nil || len(plan.Obstacles) == 0) {
				t.Errorf("%s was allowed", request)
			}
			answer := varying.ReplaceAllString(encode(response)+encode(err), "")
			if first[i] == "" {
				first[i] = answer
			} else if answer != first[i] {
				t.Errorf("%s gave\n%s\nand then\n%s", request, first[i], answer)
			}
		}
	}
	if logged := encode(s.expect("", alice, "receipts", `{"limit":1}`)); !strings.Contains(logged, target) {
		t.Errorf("an auditor is not shown the path: %s", logged)
	}

	s.execute(fault.PolicyDenied, caller, `{`+slugify+`,"grants":{"secrets":[{"name":"S","source":"env:PATH"}]}}`)
	if result := s.execute("", caller, `{"locator":"text/normalize","input":{"text":"@`+path+`"}}`); string(result.Output) != `"@`+path+`"` {
		t.Errorf("an input that starts with @ gave %s", result.Output)
	}
	if input := `"@` + path + `"`; s.execute("bad_input", caller, `{"locator":"text/slugify","input":`+input+`}`).Receipt.InputDigest != digest.FromString(input) {
		t.Error("an input of @FILE was not taken as it is")
	}
}

func TestARuleCanNameAHostFile(t *testing.T) {
	path := home.Locate(wasmtest.File(t, "named.wasm", wasmtest.Print("hello").Bytes()))
	s := serve(t, ops.Config{}, fmt.Sprintf(`permit (principal, action == Action::"bind", resource) when { resource.name == %q };`, path))
	if result := s.execute("", bot, `{"locator":"wasm:`+path+`"}`); result.Stdout != "hello" {
		t.Errorf("it printed %q", result.Stdout)
	}
	s.expect("", bot, "mine", `{"locator":"wasm:`+path+`"}`)
}
