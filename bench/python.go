package main

import (
	"fmt"
	"os/exec"
	"syscall"

	"github.com/capbroker/capbroker/e2e/lab"
)

// pythonCall gives one string to a function of a package.
type pythonCall struct{ project, function, argument string }

func camelize() pythonCall  { return pythonCall{"inflection", "camelize", "hello_world"} }
func toNumeric() pythonCall { return pythonCall{"pandas", "to_numeric", "42"} }

// closureCases run Poetry, which with its dependencies is about 50 wheels.
func closureCases() []benchCase {
	const banner = "Poetry (version "
	sides := func(s *stage) (side, side) {
		return s.capRun("poetry", "--", "--version").containing(banner), s.uvRun("poetry", "poetry", "--version").containing(banner)
	}
	return []benchCase{{
		name: "closure-cold", what: "Cold `poetry --version`, of 50 wheels, new `CAP_HOME`", peer: "`uv run --with`, cold", turns: 2,
		sides: func(s *stage) (side, side) {
			ours, theirs := sides(s)
			return ours.after(s.emptyHome), theirs.after(s.emptyUVCache)
		},
	}, {
		name: "closure-warm", what: "Warm `poetry --version`, of 50 wheels", peer: "`uv run --with`, cached, unconfined", turns: 7, sides: sides,
	}}
}

// python is the interpreter behind python3, which may itself be a slow shim.
func (s *stage) python() string {
	return s.once("python", func() (string, error) {
		return lab.Output(exec.Command("python3", "-c", "import sys; print(sys.executable)"))
	})
}

// indexOf serves a project and its dependencies, which pip fetches.
func (s *stage) indexOf(project string) string {
	return s.once("index of "+project, func() (string, error) {
		dir := s.folder("wheels/" + project)
		download := exec.CommandContext(s.ctx, s.python(), "-m", "pip", "download", "--only-binary=:all:", "--dest", dir, project)
		if _, err := lab.Output(download); err != nil {
			return "", err
		}
		server, err := serveIndex(dir)
		if err != nil {
			return "", err
		}
		s.closers = append(s.closers, server.Close)
		return server.URL + "/simple/", nil
	})
}

func (s *stage) capRun(project string, args ...string) side {
	return s.command(append([]string{s.cap, "run", "pypi:" + project, "--index-url", s.indexOf(project), "--python", s.python(), "--approve"}, args...)...)
}

func (s *stage) uvRun(project string, argv ...string) side {
	return s.command(append([]string{
		"uv", "run", "--quiet", "--no-project", "--no-config", "--default-index", s.indexOf(project), "--python", s.python(), "--with", project,
	}, argv...)...)
}

func (s *stage) capCall(c pythonCall) side {
	return s.capRun(c.project, "--symbol", c.project+"."+c.function, "--input", fmt.Sprintf("[%q]", c.argument))
}

func (s *stage) uvCall(c pythonCall) side {
	return s.uvRun(c.project, "python", "-c", fmt.Sprintf("import %s; print(%[1]s.%s(%q))", c.project, c.function, c.argument))
}

// homeWithRuntime makes a new home, and captures Python by a call that shares no wheel with pandas.
func (s *stage) homeWithRuntime() error {
	defer syscall.Sync()
	s.check(s.emptyHome())
	s.keep(s.capCall(camelize()).run())
	return s.err
}
