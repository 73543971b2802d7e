package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/ops"
)

const (
	// A server takes a request of 16 MiB, and gives 64 MiB of output.
	localBytes, requestBytes, responseBytes = 100e6, 15e6, 60e6
	payloadMemory                           = 4 << 30
)

// payload gives a request of about that size, what its response must contain, and the peer.
type payload func(s *stage, size int) (request ops.ExecuteRequest, want string, peer side)

func payloadCases() (all []benchCase) {
	const python = "Python, unconfined, with `json`"
	for _, job := range []struct {
		name, what, peer string
		served           int
		payload          payload
		via              []string
	}{
		{"stream", "a command's stdin and stdout", "`sha256sum` of it", requestBytes, throughCat, interfaces()},
		{"text", "text as a function's input and result", python, requestBytes, throughFunction(quotedProse), interfaces()},
		{"records", "records as a function's input and result", python, requestBytes, throughFunction(records), []string{viaCLI, viaHTTP}},
		{"result", "a function's result", python, responseBytes, fromFunction, []string{viaHTTP, viaRPC, viaMCP}},
	} {
		for _, via := range job.via {
			size := job.served
			if via == viaCLI || via == viaGo {
				size = localBytes
			}
			all = append(all, benchCase{
				name: strings.ToLower("payload-" + job.name + "-" + via), what: fmt.Sprintf("%s: %d MB of %s", via, size/1e6, job.what), peer: job.peer, turns: 2,
				sides: func(s *stage) (side, side) {
					request, want, peer := job.payload(s, size)
					request.Limits.MemoryBytes, request.Limits.OutputBytes = payloadMemory, int64(size+size/10)
					return s.warmSite().execute(via, request, want), peer
				},
			})
		}
	}
	return all
}

func prose(size int) string {
	const line = "The quick brown fox jumps over the lazy dog, again and again and again.\n"
	return strings.TrimSpace(strings.Repeat(line, size/len(line)))
}

func quotedProse(size int) string {
	quoted, _ := json.Marshal(prose(size))
	return string(quoted)
}

func records(size int) string {
	var list bytes.Buffer
	for id := 0; list.Len() < size; id++ {
		fmt.Fprintf(&list, `{"id":%d,"name":"user %[1]d","score":%[1]d.5,"active":true,"tags":["red","green"]},`, id)
	}
	return "[" + list.String() + "null]"
}

func throughCat(s *stage, size int) (request ops.ExecuteRequest, want string, peer side) {
	request.Locator, request.Args, request.Stdin = "oci:"+s.busybox(), []string{"cat"}, prose(size)
	stdin := []byte(request.Stdin)
	return request, quotedProse(size), s.command("sha256sum", s.file("stdin", stdin)).containing(fmt.Sprintf("%x", sha256.Sum256(stdin)))
}

func throughFunction(value func(size int) string) payload {
	return func(s *stage, size int) (ops.ExecuteRequest, string, side) {
		want := value(size)
		return s.calling("same", "["+want+"]", want)
	}
}

func fromFunction(s *stage, size int) (ops.ExecuteRequest, string, side) {
	return s.calling("letters", fmt.Sprintf("[%d]", size), `"`+strings.Repeat("x", size)+`"`)
}

func (s *stage) calling(function, input, want string) (request ops.ExecuteRequest, _ string, peer side) {
	request.Locator, request.Symbol, request.Input = s.workWheel(), function, []byte(input)
	return request, want, s.plainWork(function, request.Input).printing(want)
}

// execute makes a call whose output or stdout, as JSON, is want.
func (t *site) execute(via string, request ops.ExecuteRequest, want string) side {
	terms := fmt.Sprintf("%s --symbol=%s --memory=%d", request.Locator, request.Symbol, payloadMemory)
	if t.allow(terms); via != viaCLI && via != viaGo {
		encoded, err := json.Marshal(request)
		t.check(err)
		return t.ask(via, "execute", encoded).containing(want)
	}
	input := []byte(string(request.Input) + request.Stdin)
	if via == viaCLI || request.Symbol == "" {
		_ = json.Unmarshal([]byte(want), &want) // a string is given bare
	}
	if via == viaCLI {
		words := strings.Fields("run " + terms + " --actor agent --input @" + t.file("input", input) + " --")
		return t.cli(append(words, request.Args...)...).printing(want)
	}
	request.Actor = "agent"
	b, call := t.opened(), broker.Call{Target: request.Target, Args: request.Args, Input: input, Limits: request.Limits}
	return side{want: want, run: func() (string, error) {
		result, err := b.Run(t.ctx, call)
		return result.Stdout + string(result.Output), err
	}}
}
