//go:build e2e

package e2e

import (
	"bufio"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/internal/doctest"
	"github.com/capbroker/capbroker/internal/wheeltest"
)

// auditedWeek leaves a log with a story for each question, and gives its receipts' ids by name.
func auditedWeek(t *testing.T) (u *user, ids map[string]string, host string) {
	library := wheeltest.Wheel{Name: "urllib3", Version: "2.2.1", Files: map[string]string{"urllib3.py": "shout = str.upper\n"}}
	index := wheeltest.Serve(t, library, wheeltest.Wheel{
		Name: "caller", Requires: []string{"urllib3"}, Files: map[string]string{"caller.py": "import urllib3\ndef call(text): return urllib3.shout(text)\n"},
	})
	image, _ := pushBusybox(t, startRegistry(t))
	u, ids = newUser(t, root, "CAP_INDEX_URL="+index.URL, "CAP_BIN="+capPath), map[string]string{}
	check(t, os.WriteFile(filepath.Join(u.dir, library.Filename()), library.Bytes(), 0o644))

	call := []string{"pypi:caller", "--symbol", "call", "--input", `["hello"]`, "--actor", "bot"}
	ids["asked"] = u.run(126, call...).Receipt.ID
	u.cap(0, "tokens", "create", "alice", "--role", "approver")
	b, err := broker.Open(broker.Config{Home: u.home})
	check(t, err)
	_, err = b.Approve(broker.ApproveRequest{ReceiptID: ids["asked"], Approver: "alice"})
	check(t, err)
	check(t, b.Close())
	ids["wheel"] = u.run(0, call...).Receipt.ID

	granted, other := listen(t, httptest.NewServer), listen(t, httptest.NewServer)
	ids["reached"] = u.run(0, image, "--approve", "--net", granted.host, "--", "sh", "-c", "wget -qO- "+granted.URL).Receipt.ID
	ids["stopped"] = u.run(1, image, "--approve", "--net", granted.host, "--", "sh", "-c", "wget -qO- "+other.URL).Receipt.ID
	ids["denied"] = u.run(126, append(call, "--mount", library.Filename()+":/x")...).Receipt.ID
	return u, ids, granted.host
}

func TestEachDocumentedAuditCommandAnswersItsQuestion(t *testing.T) {
	t.Parallel()
	u, ids, host := auditedWeek(t)
	// Each command, by its start: the receipts that it names, and what it says.
	answers := map[string][2]string{
		"list --since 7d":            {"wheel reached stopped", `completed +bot +alice +pypi:caller`},
		"summary":                    {"", `^5 receipts\n(?s).*3  bot`},
		"show":                       {"wheel", `approved +by alice \(single `},
		"list --approver":            {"wheel", ""},
		"list --state ran --package": {"wheel", `pypi/urllib3@2.2.1 \(dependency\)`},
		"list --state ran --digest":  {"wheel", `pypi/urllib3@2.2.1 \(dependency\)`},
		"list --state rejected":      {"asked denied", `policy_denied.*policy denies.*\n.*needs approval: its effects are unknown`},
		"list --host":                {"reached", `\(reached\)`},
		"list --blocked":             {"stopped", `\(refused\)`},
		"verify":                     {"", `verified +9 records`},
		"records":                    {"", `approval-.* alice .*bot may run pypi:caller.*\ntoken-.*alice is an approver.*\npolicy-`},
		"policy":                     {"", `permit`},
		"replay":                     {"wheel", `^the output matches`},
		"list --follow":              {"asked denied", `^{.*approval_required.*\n{.*policy_denied`},
	}
	for _, command := range doctest.Read(t, "docs/auditing.md").Commands {
		line := strings.NewReplacer("4f2a9c", ids["wheel"][:8], "api.example.com", host).Replace(strings.TrimPrefix(command.Text, "cap receipts "))
		printed, answer := runAudit(t, u, line), [2]string{"", "this command has no answer here"}
		for start := range answers {
			if strings.HasPrefix(line, start) {
				answer = answers[start]
				delete(answers, start)
			}
		}
		if !regexp.MustCompile(answer[1]).MatchString(printed) {
			t.Errorf("%s does not say %q:\n%s", line, answer[1], printed)
		}
		for name, id := range ids {
			equal(t, "whether `"+line+"` names "+name, strings.Contains(printed, id[:12]), strings.Contains(answer[0], name))
		}
	}
	equal(t, "the answers that no documented command gave", len(answers), 0)

	tool(t, "sqlite3", filepath.Join(u.home, "log/ledger.db"), `UPDATE records SET record = replace(record, '"alice"', '"carol"')`)
	contains(t, "the verdict", query[document](u, 1, "receipts", "verify").Error.Message, "record 2 of the receipt log is bad")
}

// runAudit interrupts a command that follows the log, once it has printed two lines.
func runAudit(t *testing.T, u *user, line string) string {
	command := u.command("sh", "-c", `exec "$CAP_BIN" receipts `+line)
	if !strings.Contains(line, "--follow") {
		return expect(t, 0, command)
	}
	pipe, err := command.StdoutPipe()
	check(t, err)
	check(t, command.Start())
	var lines []string
	for scanner := bufio.NewScanner(pipe); len(lines) < 2 && scanner.Scan(); {
		lines = append(lines, scanner.Text())
	}
	check(t, command.Process.Signal(syscall.SIGINT))
	check(t, command.Wait())
	return strings.Join(lines, "\n")
}

func TestAFailureOfAFileThatIsGoneIsReplayedFromAnotherFolder(t *testing.T) {
	t.Parallel()
	u := newUser(t, ordinary)
	tool(t, "cp", modulePath, filepath.Join(u.dir, "guest.wasm"))
	id := u.run(3, "wasm:./guest.wasm", "--", "fail").Receipt.ID
	check(t, os.Remove(filepath.Join(u.dir, "guest.wasm")))
	u.dir = "/"
	contains(t, "the report", u.cap(0, "receipts", "replay", id, "--", "fail"), "the output matches")
}
