//go:build e2e

package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/e2e/lab"
	"github.com/capbroker/capbroker/internal/doctest"
)

const nativeExample = "examples/binders/native/"

func TestTheNativeExamplesCommandLeavesNoCheckUntested(t *testing.T) {
	t.Parallel()
	u, commands := newUser(t, root), doctest.Read(t, nativeExample+"README.md").Commands
	tool(t, "install", "-D", lab.Source(nativeExample+"binder.py"), filepath.Join(u.dir, nativeExample, "binder.py"))
	u.env = append(u.env, "PATH="+strings.Join([]string{filepath.Dir(capPath), filepath.Dir(lab.BusyboxPath), "/usr/bin:/bin"}, ":"))
	suite := slices.IndexFunc(commands, func(line doctest.Line) bool { return strings.HasPrefix(line.Text, "cap conformance ") })
	printed := expect(t, 0, u.command("sh", "-ec", commands[suite-1].Text+"\n"+commands[suite].Text))
	contains(t, "the report", printed, "example/exe passes the binder suite")

	printed = expect(t, 1, u.command("sh", "-c", commands[suite].Text+" --only call.output --expect ''"))
	contains(t, "with no output expected", printed, `it gave "hello", and not ""`)
}

func TestTheNativeExampleRefusesHalfADownload(t *testing.T) {
	t.Parallel()
	program, err := os.ReadFile(lab.BusyboxPath)
	check(t, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(len(program)))
		_, _ = w.Write(program[:len(program)/2])
	}))
	defer server.Close()
	u := newUser(t, root)
	u.cap(0, "binders", "add", lab.Source(nativeExample+"binder.py"), "--net", server.Listener.Addr().String())
	contains(t, "the error", u.run(125, "exe:"+server.URL+"/busybox", "--approve").Error.Message, "broke off")
	equal(t, "a malformed URL", u.run(125, "exe:http://[/busybox", "--approve").Error.Code, "usage")
}
