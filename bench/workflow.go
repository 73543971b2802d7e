package main

import (
	"fmt"
	"os"
	"strings"
)

const workflowSteps = 100

func workflowCases() []benchCase {
	steps := func(verb, file string) benchCase {
		return benchCase{
			name: "workflow-" + verb, what: "`cap capability " + verb + "` of 100 busybox `echo`s, each of the last one's output", peer: "100 runs of bubblewrap",
			turns: 5, want: greeting,
			sides: func(s *stage) (side, side) {
				s.keep(s.command(s.cap, "capability", "compile", s.workflow(workflowSteps), "--out", "steps.json").run())
				echo := s.bubblewrapEcho()
				return s.command(s.cap, "capability", verb, file, "--approve"), side{run: func() (_ string, err error) {
					for step := 0; step < workflowSteps && err == nil; step++ {
						_, err = echo.time(greeting)
					}
					return greeting, err
				}}
			},
		}
	}
	return []benchCase{steps("execute", "100-steps.md"), steps("apply", "steps.json"), {
		name: "workflow-files", what: "`cap capability execute` of 100 `files` steps, in a folder of 20,000 files", peer: "the same in an empty folder", turns: 3,
		sides: func(s *stage) (side, side) { return s.writeFilesBeside(20_000), s.writeFilesBeside(0) },
	}}
}

func (s *stage) writeFilesBeside(others int) side {
	t := s.newSite()
	for n := range others {
		s.check(os.WriteFile(fmt.Sprint(t.work, "/", n), nil, 0o644))
	}
	steps := strings.Repeat("  - {provider: files, args: [append, new/file, x]}\n", workflowSteps-1) + "  - {provider: files, args: [read, new/file]}\n"
	run := t.cli("capability", "execute", s.file("files.md", fenced(steps)), "--approve")
	return run.containing(strings.Repeat("x", workflowSteps-1)).after(func() error { return os.RemoveAll(t.work + "/new") })
}

func fenced(steps string) []byte {
	return []byte("```runtime\nversion: v1\nworkflow:\n" + steps + "```\n")
}

// workflow hands the greeting from each step to the next.
func (s *stage) workflow(steps int) string {
	var text strings.Builder
	word := greeting
	for step := range steps {
		fmt.Fprintf(&text, "  - {name: step%d, provider: oci, args: [%q, --, echo, %q]}\n", step, s.busybox(), word)
		word = fmt.Sprintf("${step%d}", step)
	}
	return s.file(fmt.Sprint(steps, "-steps.md"), fenced(text.String()))
}
