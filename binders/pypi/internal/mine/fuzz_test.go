package mine_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/capbroker/capbroker/binder"
)

// FuzzCandidates keeps one interpreter, as a sandbox for each input allows only a
// few a second. It needs no confinement: the miner runs nothing that it reads.
func FuzzCandidates(f *testing.F) {
	f.Add([]byte("from .binary import *\nclass A(A):\n  def f(self, a: 'list[' = 1e999, b=b'', c='\\ud800'): '\\ud800'\n"), []byte("\x7fELF\x02\x01"+strings.Repeat("\xff", 90)))
	f.Add([]byte("__all__ = ['', 1, 'a.b']\nfrom .... import *\nfrom . import *\n"), []byte{})
	f.Add([]byte("# coding: nonesuch\n\x00"), []byte("__pyx_\x78\xda"))
	// The fuzzer sees no branch of Python, so its seeds must reach them.
	for _, file := range must(txtar.ParseFile("testdata/shop.txtar"))(f).Files {
		f.Add(file.Data, []byte{})
	}
	python := exec.CommandContext(f.Context(), "python3", "-BSs", "testdata/repeat.py", f.TempDir())
	var complaints strings.Builder
	python.Env, python.Stderr = append(os.Environ(), "PYTHONPATH=."), &complaints
	requests, replies := json.NewEncoder(must(python.StdinPipe())(f)), json.NewDecoder(must(python.StdoutPipe())(f))
	if err := python.Start(); err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { _ = python.Wait() })
	f.Fuzz(func(t *testing.T, source, binary []byte) {
		source, binary = append([]byte{}, source...), append([]byte{}, binary...) // nil would be sent as null
		var candidates []binder.Candidate
		err := requests.Encode(map[string][]byte{"a/__init__.py": source, "a/b.pyi": source, "a/b.py": []byte("from . import *"), "a/binary.so": binary})
		if err != nil || replies.Decode(&candidates) != nil {
			_ = python.Process.Kill()
			t.Fatalf("the miner gave no list: %v\n%s", python.Wait(), &complaints)
		}
		for _, c := range candidates {
			schemaOf(t, c)
		}
	})
}
