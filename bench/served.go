package main

import (
	"cmp"

	json "github.com/go-json-experiment/json/v1"

	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/client"
	"github.com/capbroker/capbroker/e2e/lab"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/policy"
)

// A saturated turn is this many runs, so its rate a second is a million over its milliseconds.
const saturatedRuns, saturatingClients = 1000, 16

func pause() error {
	time.Sleep(100 * time.Millisecond)
	return nil
}

func servedCases() []benchCase {
	var cases []benchCase
	for _, via := range []string{viaHTTP, viaRPC, viaMCP} {
		cases = append(cases, callsApart(via)...)
	}
	for _, via := range []string{viaHTTP, viaRPC} {
		cases = append(cases, benchCase{
			name: "served-floor-" + strings.ToLower(via), what: "The floor, with no broker and no guest, over " + via + ", 100 ms apart",
			peer: "bubblewrap", turns: 100, want: greeting,
			sides: func(s *stage) (side, side) { return s.floor(via).after(pause), s.bubblewrapEcho().after(pause) },
		})
	}
	return append(cases, benchCase{
		name: "served-saturated", what: "`cap serve`, saturated: 1,000 busybox `echo`s from 16 clients", peer: "two bubblewrap loops",
		target: 1, turns: 3, want: greeting,
		sides: func(s *stage) (side, side) {
			return s.servedEcho(viaHTTP, "oci:"+s.busybox()).shared(saturatingClients), s.bubblewrapEcho().shared(2)
		},
	})
}

func callsApart(via string) []benchCase {
	apart := func(name, what, peer string, target float64, want string, sides func(*stage) (side, side)) benchCase {
		return benchCase{
			name: "served-" + strings.ToLower(via) + "-" + name, what: "Served over " + via + ", 100 ms apart: " + what,
			peer: peer, target: target, turns: 100, want: want,
			sides: func(s *stage) (side, side) {
				ours, theirs := sides(s)
				return ours.after(pause), theirs.after(pause)
			},
		}
	}
	python := func(c pythonCall, target float64, want string) benchCase {
		return apart(c.project, "`"+c.project+"."+c.function+"`", "Python, unconfined", target, want,
			func(s *stage) (side, side) { return s.servedCall(via, c), s.plainCall(c) })
	}
	return []benchCase{
		apart("echo", "busybox `echo`", "bubblewrap", 0.5, greeting,
			func(s *stage) (side, side) { return s.servedEcho(via, "oci:"+s.busybox()), s.bubblewrapEcho() }),
		python(camelize(), 0.2, "HelloWorld"),
		python(pythonCall{"numpy", "float64", "42.5"}, 0.05, "42.5"),
		apart("wasm", "a small WASM module", "bubblewrap", 0.3, greeting,
			func(s *stage) (side, side) { return s.servedEcho(via, "wasm:"+s.module()), s.bubblewrapEcho() }),
	}
}

// shared spreads saturatedRuns over parallel loops.
func (s side) shared(loops int) side {
	return side{run: func() (string, error) {
		var started atomic.Int64
		var running sync.WaitGroup
		errs := make([]error, loops)
		for i := range loops {
			running.Go(func() {
				for errs[i] == nil && started.Add(1) <= saturatedRuns {
					_, errs[i] = s.time(greeting)
				}
			})
		}
		running.Wait()
		return greeting, errors.Join(errs...)
	}}
}

func echoRequest(locator string) ops.ExecuteRequest {
	request := ops.ExecuteRequest{Args: []string{"echo", greeting}}
	request.Locator = locator
	return request
}

func (s *stage) servedEcho(via, locator string) side {
	return outputOf(s.executor(via, echoRequest(locator)))
}

func (s *stage) servedCall(via string, c pythonCall) side {
	var request ops.ExecuteRequest
	request.Locator, request.Symbol, request.Input = "pypi:"+c.project, c.project+"."+c.function, fmt.Appendf(nil, "[%q]", c.argument)
	return outputOf(s.executor(via, request, "--index-url", s.indexOf(c.project), "--python", s.python()))
}

// plainCall starts the same interpreter on the same wheels, installed and compiled.
func (s *stage) plainCall(c pythonCall) side {
	site := s.folder("site/" + c.project)
	s.keep(s.command(s.python(), "-m", "pip", "install", "--no-index", "--find-links", s.path("wheels/"+c.project), "--target", site, c.project).run())
	return s.command(s.python(), "-S", "-c", fmt.Sprintf("import sys; sys.path.append(%q); import %s; print(%[2]s.%s(%q))", site, c.project, c.function, c.argument))
}

// executor makes a call to a server of its own, under a standing approval if it needs one.
func (s *stage) executor(via string, request ops.ExecuteRequest, flags ...string) (execute func() (*broker.Result, error)) {
	home := s.keep(os.MkdirTemp(s.dir, "served"))
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(s.cap, args...)
		cmd.Dir, cmd.Env = home, slices.Concat(s.env, []string{"CAP_HOME=" + home})
		return cmd
	}
	source := strings.TrimSuffix(request.Locator[strings.Index(request.Locator, ":")+1:], ":1.36")
	rule := fmt.Sprintf(`permit (principal, action == Action::"bind", resource) when { resource.name == %q };`, source)
	s.check(os.WriteFile(home+"/"+policy.FileName, []byte(policy.Default+rule), 0o600))
	token := s.keep(lab.Output(command("tokens", "create", "bench", "--role", "agent")))
	switch via {
	case viaHTTP:
		execute = s.overHTTP(command(append([]string{"serve"}, flags...)...), token, request)
	case viaRPC:
		execute = s.overLines(s.rpcLines, command(append([]string{"rpc", "--actor", "bench"}, flags...)...), request)
	case viaMCP:
		execute = s.overLines(s.mcpLines, command(append([]string{"mcp-serve", "--actor", "bench"}, flags...)...), request)
	}
	if s.err != nil {
		return nil
	}
	if refused, err := execute(); fault.Is(err, fault.ApprovalRequired) {
		s.keep(lab.Output(command("approve", refused.Receipt.ID, "--standing", "1h")))
	}
	return execute
}

func outputOf(execute func() (*broker.Result, error)) side {
	return side{run: func() (string, error) {
		result, err := execute()
		if err != nil {
			return "", err
		}
		if result.Receipt.Symbol != "" {
			return strings.Trim(string(result.Output), `"`), nil
		}
		return strings.TrimSpace(result.Stdout), nil
	}}
}

func (s *stage) overHTTP(cmd *exec.Cmd, token string, request ops.ExecuteRequest) func() (*broker.Result, error) {
	server, err := lab.StartServer(cmd)
	if !s.check(err) {
		return nil
	}
	s.closers = append(s.closers, func() { _ = server.Stop() })
	agent := &client.Client{URL: server.URL, Token: token, HTTP: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: saturatingClients}}}
	return func() (*broker.Result, error) { return agent.Execute(s.ctx, request) }
}

// overLines encodes each request and decodes its whole result, as the HTTP client does.
func (s *stage) overLines(start func(*exec.Cmd) (door, func()), cmd *exec.Cmd, request ops.ExecuteRequest) func() (*broker.Result, error) {
	send, stop := start(cmd)
	s.closers = append(s.closers, stop)
	return func() (*broker.Result, error) {
		params, err := json.Marshal(request)
		if err != nil {
			return nil, err
		}
		line, err := send("execute", params).run()
		var reply struct {
			Result struct {
				broker.Result
				StructuredContent *broker.Result `json:"structuredContent"`
			} `json:"result"`
		}
		if err = cmp.Or(err, json.Unmarshal([]byte(line), &reply)); err != nil {
			return nil, err
		}
		result := cmp.Or(reply.Result.StructuredContent, &reply.Result.Result)
		if result.Error != nil {
			return result, result.Error
		}
		return result, nil
	}
}
