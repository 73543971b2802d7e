package main

import (
	"bufio"
	"cmp"
	"fmt"
	"os/exec"
)

func (s *stage) rpcLines(cmd *exec.Cmd) (_ door, stop func()) {
	send, stop := s.lines(cmd)
	if s.err == nil {
		s.keep(send("started", []byte("{}")).run()) // any answer says that it is ready
	}
	return send, stop
}

func (s *stage) mcpLines(cmd *exec.Cmd) (_ door, stop func()) {
	send, stop := s.lines(cmd)
	if s.err != nil {
		return nil, stop
	}
	s.keep(send("initialize", []byte(`{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`)).run())
	return func(operation string, request []byte) side {
		return send("tools/call", fmt.Appendf(nil, `{"name":"capability_%s","arguments":%s}`, operation, request))
	}, stop
}

// lines starts a server that has one JSON-RPC message to a line.
func (s *stage) lines(cmd *exec.Cmd) (_ door, stop func()) {
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if !s.check(cmp.Or(inErr, outErr, cmd.Start())) {
		return nil, func() {}
	}
	replies, sent := bufio.NewReaderSize(out, 1<<20), 0
	return func(method string, params []byte) side {
		rest := fmt.Appendf(nil, `"jsonrpc":"2.0","method":%q,"params":%s}`+"\n", method, params)
		return side{run: func() (string, error) {
			sent++
			_, headErr := fmt.Fprintf(in, `{"id":%d,`, sent)
			if _, err := in.Write(rest); cmp.Or(headErr, err) != nil {
				return "", cmp.Or(headErr, err)
			}
			return replies.ReadString('\n')
		}}
	}, func() { _, _ = in.Close(), cmd.Wait() }
}
