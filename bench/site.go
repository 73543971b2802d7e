package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/e2e/lab"
	"github.com/capbroker/capbroker/internal/policy"
)

// The interfaces.
const viaCLI, viaGo, viaHTTP, viaRPC, viaMCP = "CLI", "Go", "HTTP", "JSON-RPC", "MCP"

func interfaces() []string { return []string{viaCLI, viaGo, viaHTTP, viaRPC, viaMCP} }

// site is a home and a working folder, with a server for each interface that has been used.
type site struct {
	*stage
	work, home, index string
	doors             map[string]door
	allowed           map[string]bool
	stops             []func()
	broker            *broker.Broker
	url               string
}

// door makes the side that sends one request, and prints the whole response.
type door func(operation string, request []byte) side

func (s *stage) newSite() *site {
	dir := s.keep(os.MkdirTemp(s.dir, "site"))
	t := &site{stage: s, work: filepath.Join(dir, "work"), home: filepath.Join(dir, "home"), index: s.indexOf("inflection"), doors: map[string]door{}, allowed: map[string]bool{}}
	rule := fmt.Sprintf(`permit (principal, action == Action::"bind", resource) when { resource.name like "%s/*" || resource.name like "%s/*" };`, s.dir, s.registry.Host)
	s.check(errors.Join(os.Mkdir(t.work, 0o755), os.Mkdir(t.home, 0o700),
		os.WriteFile(filepath.Join(t.home, policy.FileName), []byte(policy.Default+rule), 0o600)))
	s.closers = append(s.closers, t.stop)
	return t
}

// warmSite is shared by the cases that need no new one.
func (s *stage) warmSite() *site {
	if s.warm == nil {
		s.warm = s.newSite()
	}
	return s.warm
}

// coldSite is new, and ends the one before it.
func (s *stage) coldSite() *site {
	if s.cold != nil {
		s.cold.stop()
	}
	s.cold = s.newSite()
	return s.cold
}

func (t *site) stop() {
	for _, stop := range t.stops {
		stop()
	}
	t.stops = nil
}

func (t *site) cmd(args ...string) *exec.Cmd {
	cmd := exec.Command(t.cap, args...)
	cmd.Dir, cmd.Env = t.work, slices.Concat(t.env, []string{"CAP_HOME=" + t.home, "CAP_INDEX_URL=" + t.index, "CAP_PYTHON=" + t.python()})
	return cmd
}

func (t *site) cli(args ...string) side {
	return side{run: func() (string, error) { return lab.Output(t.cmd(args...)) }}
}

// allow gives the agent a standing approval of what `cap run` would do with these words.
func (t *site) allow(words string) {
	if !t.allowed[words] {
		t.allowed[words] = true
		t.keep(t.cli("approve", t.idFrom("run --actor agent "+words, "id"), "--standing", "1h").run())
	}
}

// ask sends a request through any interface but the command line.
func (t *site) ask(via, operation string, request []byte) side {
	op, err := ops.Lookup(operation)
	if !t.check(err) {
		return side{}
	}
	role := string(op.Roles[0])
	if t.doors[via+role] == nil {
		t.token(role) // which gives the actor its role in policy
		t.doors[via+role] = map[string]func(string) door{viaGo: t.goDoor, viaHTTP: t.httpDoor, viaRPC: t.rpcDoor, viaMCP: t.mcpDoor}[via](role)
	}
	if t.err != nil {
		return side{}
	}
	return t.doors[via+role](operation, request)
}

func (t *site) opened() *broker.Broker {
	if t.broker == nil {
		b, err := broker.Open(broker.Config{Home: t.home, Indexes: []string{t.index}, Python: t.python()})
		if t.broker = b; t.check(err) {
			t.stops = append(t.stops, func() { _ = b.Close() })
		}
	}
	return t.broker
}

func (t *site) goDoor(role string) door {
	if t.opened() == nil {
		return nil
	}
	service := ops.New(t.broker, ops.Config{})
	return func(operation string, request []byte) side {
		return side{run: func() (string, error) {
			response, err := service.Do(t.ctx, ops.Caller{Actor: role, Role: ops.Role(role)}, operation, request)
			encoded, unencodable := json.Marshal(response)
			return string(encoded), cmp.Or(err, unencodable)
		}}
	}
}

// token is for an actor that is named after its role.
func (t *site) token(role string) string {
	return t.keep(t.cli("tokens", "create", role, "--role", role).run())
}

func (t *site) serve() {
	if t.url == "" {
		if server, err := lab.StartServer(t.cmd("serve")); t.check(err) {
			t.url, t.stops = server.URL, append(t.stops, func() { _ = server.Stop() })
		}
	}
}

func (t *site) httpDoor(role string) door {
	t.serve()
	header := http.Header{"Authorization": {"Bearer " + t.token(role)}, "Content-Type": {"application/json"}}
	return func(operation string, body []byte) side {
		return side{run: func() (string, error) {
			request, err := http.NewRequestWithContext(t.ctx, http.MethodPost, t.url+"/v1/"+operation, bytes.NewReader(body))
			if err != nil {
				return "", err
			}
			request.Header = header
			return bodyOf(http.DefaultClient.Do(request))
		}}
	}
}

// page gets an address of the server, as an approver who is signed in to the console.
func (t *site) page(path string) side {
	if t.doors["console"] == nil {
		t.serve()
		jar, _ := cookiejar.New(nil)
		var session string
		browser := &http.Client{Jar: jar, CheckRedirect: func(to *http.Request, _ []*http.Request) error {
			session = cmp.Or(session, to.URL.Path)
			return nil
		}}
		t.keep(bodyOf(browser.PostForm(t.url+"/console/", url.Values{"token": {t.token("approver")}})))
		t.doors["console"] = func(path string, _ []byte) side {
			address := t.url + strings.Replace(path, "/console/", session, 1)
			return side{run: func() (string, error) { return bodyOf(browser.Get(address)) }}
		}
	}
	return t.doors["console"](path, nil)
}

func bodyOf(response *http.Response, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var body strings.Builder
	body.Grow(max(0, int(response.ContentLength)))
	if _, err = io.Copy(&body, response.Body); err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %.500s", response.Status, &body)
	}
	return body.String(), err
}

func (t *site) rpcDoor(role string) door {
	return t.stopping(t.rpcLines(t.cmd("rpc", "--actor", role, "--role", role)))
}

func (t *site) mcpDoor(role string) door {
	return t.stopping(t.mcpLines(t.cmd("mcp-serve", "--actor", role)))
}

func (t *site) stopping(send door, stop func()) door {
	t.stops = append(t.stops, stop)
	return send
}
