package main

import (
	"path/filepath"

	"github.com/capbroker/capbroker/e2e/lab"
)

func binderCases() []benchCase {
	return []benchCase{{
		name: "registered-binder", what: "Warm `cap run` of busybox `echo`, bound by the Python example", peer: "the same, bound by `oci:`",
		target: 1.1, turns: 200, want: greeting,
		sides: func(s *stage) (side, side) {
			program := "/dist/" + filepath.Base(lab.BusyboxPath)
			s.keep(s.command(s.cap, "binders", "add", lab.Source("examples/binders/native/binder.py"), "--mount", lab.BusyboxPath+":"+program).run())
			return s.command(s.cap, "run", "exe:"+program, "--approve", "--", "echo", greeting), s.capEcho(s.busybox())
		},
	}}
}
