//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/e2e/lab"
	"github.com/capbroker/capbroker/internal/doctest"
	"github.com/capbroker/capbroker/internal/wasmtest"
)

// A documented command runs here if it matches runnable and not leftOut. Package cli
// checks the names and flags of the others. One that must fail says so, as "# exits 126".
var (
	runnable = regexp.MustCompile(`^(cap|cd|echo|export|curl) `)
	leftOut  = regexp.MustCompile(strings.Join([]string{
		`\.example\b|--net |--secret |https://`, // another host
		`--isolation (docker|kubernetes)`,       // a backend with tests of its own
		`pandas|image/resize`,                   // a large download
		`(\./|--contract )contract\.json|need "reverse|(compile|apply) release|remove npm`, // what the reader has written
	}, "|"))
	documentedStatus = regexp.MustCompile(`# exits (\d+)`)
	serverCommand    = regexp.MustCompile(`^cap serve\b([^&#]*).*`)
)

// pageSays has a pattern for what each page's commands print, in all.
var pageSays = map[string]string{
	"README.md":            `slugify.*\nhello-world\nAll checks passed!\nhello\n.*"a": ?1.*\nAB\n.*inflection.*verified.*Hello, world!\n.*passes the binder suite`,
	"docs/abilities.md":    `hello-world`,
	"docs/agents.md":       `"output":"a-b"`,
	"docs/finding.md":      `yaml/to-json.*hello-world\nhello-capability-world\n`,
	"docs/http.md":         `"output":"hello-world".*verified`,
	"docs/policy.md":       `\nAB\n.*is valid.*deny`,
	"docs/python-calls.md": `^HelloWorld\n$`,
	"docs/starter.md":      `jam.*tea`,
	"docs/wasm.md":         `\n42\n$`,
	"docs/workflows.md":    `is valid: 2 steps`,
}

func TestTheReadmeWorksInANewHome(t *testing.T) {
	t.Parallel()
	followPage(t, newReader(t), doctest.Read(t, "README.md"))
}

// The pages share a home, so that Python is captured once. The audit commands have a test that checks each answer.
func TestDocumentedCommandsRun(t *testing.T) {
	t.Parallel()
	u, readme := newReader(t), doctest.Read(t, "README.md").Commands
	for _, page := range doctest.Pages(t) {
		// A suite takes seconds, so one that the README runs is not run again.
		page.Commands = slices.DeleteFunc(page.Commands, func(line doctest.Line) bool {
			return strings.HasPrefix(line.Text, "cap conformance ") && slices.ContainsFunc(readme, func(ran doctest.Line) bool { return ran.Text == line.Text })
		})
		if strings.HasPrefix(page.Name, "docs/") && page.Name != "docs/auditing.md" {
			t.Run(filepath.Base(page.Name), func(t *testing.T) { followPage(t, u, page) })
		}
	}
}

// newReader is an ordinary user with cap on the PATH, a mirror of Docker Hub, and files for testdata/docs.sh.
func newReader(t *testing.T) *user {
	registry := startRegistry(t)
	image, err := lab.Busybox()
	check(t, err)
	_, err = registry.Push("library/busybox:1.36", image)
	check(t, err)

	u := newUser(t, ordinary, indexSettings()...)
	u.env = append(u.env, "PATH="+filepath.Dir(capPath)+":/usr/bin:/bin", "FILES="+u.dir,
		"CAP_REGISTRY_MIRROR="+registry.Host, "DOCKER_HOST=unix://"+filepath.Join(u.dir, "absent.sock"))
	tool(t, "cp", "-r", "testdata/docs.sh", "testdata/console/report", "../examples/python/slugify_async.py", "../docs/workflows.md", u.dir)
	add := wasmtest.Func{Name: "add", Params: wasmtest.I32 + wasmtest.I32, Results: wasmtest.I32, Code: wasmtest.Local(0) + wasmtest.Local(1) + wasmtest.AddI32}
	for name, module := range map[string]wasmtest.Module{"tool.wasm": wasmtest.Print("tool\n"), "sums.wasm": {Funcs: []wasmtest.Func{add}}} {
		check(t, os.WriteFile(filepath.Join(u.dir, name), module.Bytes(), 0o644))
	}
	tool(t, "chown", "-R", u.account+":", u.dir)
	return u
}

// followPage runs a page's commands in one shell, in a new folder.
func followPage(t *testing.T, u *user, page doctest.Page) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	address := free.Addr().String()
	fill := strings.NewReplacer("127.0.0.1:7411", address, "4f2a9c", "$(newest_id receipts)", "3f9a", "$(newest_id receipts)",
		"7c1e5b20d4a9", "$(standing_approval)", "log.bundle", "$(exported log.bundle)")

	script := `cd "$(mktemp -d -p .)" && . "$FILES/docs.sh"` + "\n"
	for _, line := range page.Commands {
		if !runnable.MatchString(line.Text) || leftOut.MatchString(line.Text) {
			t.Logf("not run: %s", line.Text)
			continue
		}
		status := "0"
		if said := documentedStatus.FindStringSubmatch(line.Text); said != nil {
			status = said[1]
		}
		command := serverCommand.ReplaceAllString(fill.Replace(line.Text), "cap serve --listen "+address+" $1 & await_server")
		script += fmt.Sprintf("%s\nended %d $? %s\n", command, line.Number, status)
	}
	shell := u.command("env", "PAGE="+page.Name, "ADDRESS="+address, "bash", "-c", script)
	check(t, free.Close())
	printed := expect(t, 0, shell)
	if says := pageSays[page.Name]; !regexp.MustCompile("(?s)" + says).MatchString(printed) {
		t.Errorf("%s does not print %q:\n%s", page.Name, says, printed)
	}
}
