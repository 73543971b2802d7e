//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/internal/wheeltest"
	"github.com/capbroker/capbroker/receipts"
)

// mcpClients is where .ci/install puts them.
const mcpClients = "/opt/capclients"

func TestTheOfficialMCPClients(t *testing.T) {
	t.Parallel()
	index := wheeltest.Serve(t, wheeltest.Wheel{Name: "greeter", Files: map[string]string{
		"greeter.py": "import sys\ndef greet(name):\n    print('not a message')\n    return 'hello ' + name[1:] + sys.stdin.read()\n",
	}})
	for script, interpreter := range map[string]string{"mcp_client.py": mcpClients + "/python/bin/python", "mcp_client.cjs": "node"} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, ordinary, "CAP_INDEX_URL="+index.URL, "NODE_PATH="+mcpClients+"/node_modules")
			program, err := exec.LookPath(interpreter)
			check(t, err)
			source, err := os.ReadFile(filepath.Join("testdata", script))
			check(t, err)
			check(t, os.WriteFile(filepath.Join(u.dir, script), source, 0o644))

			type result struct {
				document
				IsError bool
			}
			seen := decode[struct {
				Tools               []string
				Found               struct{ Matches []struct{ ID string } }
				Refused, Ran, Asked result
				Fetched             receipts.Receipt
				Question            string
			}](t, expect(t, 0, u.command(program, script, capPath)))

			equal(t, "the tools", strings.ReplaceAll(strings.Join(seen.Tools, " "), "capability_", ""), "compose execute inspect need receipt search")
			equal(t, "the best match", seen.Found.Matches[0].ID, "text/slugify")
			equal(t, "the refusal's isError", seen.Refused.IsError, true)
			equal(t, "the refusal", seen.Refused.Error.Code, "approval_required")
			for method, ran := range map[string]result{receipts.BySingle: seen.Ran, receipts.ByPrompt: seen.Asked} {
				equal(t, "isError", ran.IsError, false)
				equal(t, "the output", string(ran.Output), `"hello world"`)
				equal(t, "the guest's stdout", ran.Stdout, "not a message\n")
				equal(t, "the actor", ran.Receipt.Actor, "mcp-agent")
				equal(t, "the approver", ran.Receipt.Approval.Approver, ordinary)
				equal(t, "the method", ran.Receipt.Approval.Method, method)
			}
			equal(t, "the fetched receipt", seen.Fetched.ID, seen.Ran.Receipt.ID)
			contains(t, "the question", seen.Question, seen.Asked.Receipt.ImmutableArtifact)
			contains(t, "the question", seen.Question, `\u202eworld`)
			u.cap(0, "receipts", "verify")
		})
	}
}
