package main

import (
	"cmp"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/capbroker/capbroker/e2e/lab"
	"github.com/capbroker/capbroker/internal/wheeltest"
)

const workScript = "bench/testdata/work.py"

// computeCases each take about a second, with cap's start and its receipt.
func computeCases() []benchCase {
	python := func(name, what string, sides func(*stage) (side, side)) benchCase {
		return benchCase{name: "python-" + name, what: what, peer: "Python, unconfined", target: 1.05, turns: 5, sides: agreeing(sides)}
	}
	churn := func(s *stage, guest, host string, rounds int, flags ...string) (side, side) {
		return s.capWork("churn", fmt.Sprintf("[%q, %d]", guest, rounds), flags...), s.plainWork("churn", fmt.Appendf(nil, "[%q, %d]", host, rounds))
	}
	return []benchCase{{
		name: "wasm-compute", what: "Warm `cap run` of CPU-bound WASM", peer: "wazero in process, compiled, with no interruption", target: 1.15, turns: 5,
		sides: agreeing(func(s *stage) (side, side) {
			module := s.path("crunch.wasm")
			s.keep(s.command("clang", "--target=wasm32-wasi", "-O2", "-s", "-o", module, lab.Source("bench/testdata/crunch.c")).run())
			return s.command(s.cap, "run", "wasm:"+module), s.plainWazero(module)
		}),
	}, python("compute", "CPU-heavy Python", func(s *stage) (side, side) {
		const rounds = "[12000000]"
		return s.capWork("compute", rounds), s.plainWork("compute", []byte(rounds))
	}), python("scratch", "File-heavy Python, on a tmpfs", func(s *stage) (side, side) {
		folder := s.keep(os.MkdirTemp("/dev/shm", "cap-bench"))
		s.closers = append(s.closers, func() { _ = os.RemoveAll(folder) })
		return churn(s, "/tmp", folder, 600)
	}), python("mount", "File-heavy Python, in a granted folder", func(s *stage) (side, side) {
		return churn(s, "/data", s.folder("churn"), 300, "--mount", s.folder("churn")+":/data:rw")
	}), grantedCase()}
}

// agreeing holds both sides to what the peer first prints.
func agreeing(sides func(*stage) (side, side)) func(*stage) (side, side) {
	return func(s *stage) (side, side) {
		ours, theirs := sides(s)
		if s.err != nil {
			return ours, theirs
		}
		want := s.keep(theirs.run())
		return ours.printing(want), theirs.printing(want)
	}
}

func (s *stage) plainWazero(module string) side {
	engine := wazero.NewRuntime(s.ctx)
	s.closers = append(s.closers, func() { _ = engine.Close(s.ctx) })
	wasi_snapshot_preview1.MustInstantiate(s.ctx, engine)
	binary, unread := os.ReadFile(module)
	compiled, err := engine.CompileModule(s.ctx, binary)
	s.check(cmp.Or(unread, err))
	return side{run: func() (string, error) {
		// A collection cannot pause compiled code, and would spin beside it.
		defer debug.SetGCPercent(debug.SetGCPercent(-1))
		var stdout strings.Builder
		instance, err := engine.InstantiateModule(s.ctx, compiled, wazero.NewModuleConfig().WithStdout(&stdout))
		if err != nil {
			return "", err
		}
		return strings.TrimSpace(stdout.String()), instance.Close(s.ctx)
	}}
}

// workWheel is the locator of a wheel that holds workScript.
func (s *stage) workWheel() string {
	return s.once("work", func() (string, error) {
		source, err := os.ReadFile(lab.Source(workScript))
		wheel := wheeltest.Wheel{Name: "work", Files: map[string]string{"work.py": string(source)}}
		return "pypi:" + s.file(wheel.Filename(), wheel.Bytes()), err
	})
}

func (s *stage) capWork(function, input string, flags ...string) side {
	return s.command(append([]string{s.cap, "run", s.workWheel(), "--python", s.python(), "--symbol", function, "--input", input, "--approve"}, flags...)...)
}

func (s *stage) plainWork(function string, input []byte) side {
	return s.command(s.python(), "-S", lab.Source(workScript), function, s.file("arguments.json", input))
}
