//go:build e2e

package cpython_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/git-pkgs/purl"

	"github.com/capbroker/capbroker/receipts"
)

// runDocument is what `cap run --output json` prints.
type runDocument struct {
	State   string
	Output  json.RawMessage
	Stdout  string
	Stderr  string
	Receipt *receipts.Receipt
	Error   json.RawMessage
}

// capRun runs the command as a user would, and expects a guest to have started.
func capRun(t *testing.T, stdin string, args ...string) runDocument {
	t.Helper()
	program := filepath.Join(sharedHome, "cap")
	buildCap.Do(func() { output(t, "go", "build", "-o", program, "github.com/capbroker/capbroker/cmd/cap") })
	command := exec.Command(program, append([]string{"run", "--output", "json", "--approve"}, args...)...)
	command.Env, command.Stdin = append(os.Environ(), "CAP_HOME="+filepath.Join(sharedHome, "cli")), strings.NewReader(stdin)
	text, runErr := command.Output()
	var document runDocument
	if err := json.Unmarshal(text, &document); err != nil || document.Receipt == nil || document.Receipt.ExitCode == nil {
		t.Fatalf("cap run %q: %v\n%.2000s", args, errors.Join(runErr, err), text)
	}
	return document
}

var buildCap sync.Once

// plainEnvironment installs the same versions as a run had, and returns the bin folder.
func plainEnvironment(t *testing.T, receipt *receipts.Receipt) string {
	t.Helper()
	env := t.TempDir()
	output(t, "uv", "venv", "--python", output(t, "python3", "-c", "import sys; print(sys.executable, end='')"), env)
	install := []string{"pip", "install", "--python", env, "--no-deps", "--only-binary", ":all:"}
	for _, material := range receipt.Materials {
		parsed, err := purl.Parse(material.PURL)
		check(t, err)
		if parsed.Type == "pypi" {
			install = append(install, parsed.Name+"=="+parsed.Version)
		}
	}
	output(t, "uv", install...)
	return filepath.Join(env, "bin")
}

// exactly decodes JSON without rounding its numbers.
func exactly(t *testing.T, text []byte) (value any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	check(t, decoder.Decode(&value))
	return value
}

// realPackage is a line of testdata/packages.jsonl: a call or a script.
type realPackage struct {
	Package string
	Symbol  string
	Input   json.RawMessage
	// Plain is the call in Python, where its input or result is not plain JSON.
	Plain string

	Script, Stdin string
	Args          []string
}

func TestRealPackagesGiveWhatAPlainEnvironmentDoes(t *testing.T) {
	lines, err := os.ReadFile("testdata/packages.jsonl")
	check(t, err)
	for line := range bytes.Lines(lines) {
		var p realPackage
		check(t, json.Unmarshal(line, &p))
		t.Run(p.Package, func(t *testing.T) {
			t.Parallel()
			if p.Script != "" {
				p.compareScript(t)
			} else {
				p.compareCall(t)
			}
		})
	}
}

func (p realPackage) compareCall(t *testing.T) {
	got := capRun(t, "", "pypi:"+p.Package, "--symbol", p.Symbol, "--input", string(p.Input))
	result := filepath.Join(t.TempDir(), "result")
	output(t, plainEnvironment(t, got.Receipt)+"/python", "-I", "testdata/plain_call.py", p.Symbol, string(p.Input), p.Plain, result)
	want, err := os.ReadFile(result)
	check(t, err)
	if got.State != "completed" || !reflect.DeepEqual(exactly(t, got.Output), exactly(t, want)) {
		t.Errorf("got %s %s %s\nwant %s", got.Output, got.Error, got.Stderr, want)
	}
}

func (p realPackage) compareScript(t *testing.T) {
	got := capRun(t, p.Stdin, append([]string{"pypi:" + p.Package, "--symbol", p.Script, "--"}, p.Args...)...)
	plain := exec.Command(filepath.Join(plainEnvironment(t, got.Receipt), p.Script), p.Args...)
	plain.Stdin, plain.Dir = strings.NewReader(p.Stdin), t.TempDir()
	want, err := plain.Output()
	if len(want) == 0 {
		t.Fatalf("the plain script printed nothing: %v", err)
	}
	if got.Stdout != string(want) || *got.Receipt.ExitCode != plain.ProcessState.ExitCode() {
		t.Errorf("got %q %s %s\nwant %q, status %d", got.Stdout, got.Error, got.Stderr, want, plain.ProcessState.ExitCode())
	}
}
