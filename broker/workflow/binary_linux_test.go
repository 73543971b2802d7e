package workflow_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/binders/binary"
	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
)

func allow(names ...string) (rules string) {
	for _, name := range names {
		rules += `permit (principal, action == Action::"bind", resource == Binary::"` + name + `");`
	}
	return rules
}

func TestABinaryIsSandboxedAndTakesWords(t *testing.T) {
	p := newProject(t, allow("cat", "printf"))
	p.write("f", "from the file\n")
	request := p.request(
		`{name: text, binary: cat, args: [f, "-"], with: [--mount, ".:/work", --input, "${a}"]}`,
		`{binary: printf, args: ["<%s>", "${text}", "${b}"]}`)
	request.Inputs = map[string]string{"a": "@f\n", "b": "two words; $(id) *"}
	result := p.run(request, "completed 2")
	if got := result.Steps[1].Stdout; got != "<from the file\n@f><two words; $(id) *>" || !result.Steps[1].Receipt.Controls["network"].Enforced {
		t.Errorf("%q", got)
	}
	request.Inputs["b"] = "--help"
	expectProblems(t, p.run(request, "failed usage 1").Problems, "7 take for a flag")

	request = p.request(`{binary: cat, args: [--, "${a}"]}`)
	for _, request.Inputs["a"] = range []string{"--help", p.dir + "/f"} {
		if stderr := p.run(request, "failed exit_status 1").Steps[0].Stderr; !strings.Contains(stderr, "No such file") {
			t.Error(stderr)
		}
	}
}

func TestABinaryIsPinned(t *testing.T) {
	p := newProject(t, allow("tool", "cat"))
	install := func(name string) digest.Digest {
		path, err := binary.Locate(name)
		p.must(err)
		program, err := os.ReadFile(path)
		p.must(err)
		p.must(os.WriteFile("../home/tool", program, 0o755))
		return digest.FromBytes(program)
	}
	t.Setenv("PATH", p.home+":"+os.Getenv("PATH"))
	t.Setenv("TOKEN", "hunter2-s3cret")
	program := install("true")
	plan := p.compile(p.request(files("write, first, x"), `{binary: tool, args: [], with: [--secret, "T=env:TOKEN"]}`))
	if encoded, _ := json.Marshal(plan); strings.Contains(string(encoded), "hunter2") || !strings.Contains(string(encoded), string(program)) {
		t.Errorf("%s", encoded)
	}
	p.apply(plan, "completed 2")
	p.must(os.Remove("first"))
	install("false")
	p.apply(plan, "rejected not_locked 1")
	p.expect("first", "(none)")

	// A lock cannot put other stored content behind an allowed name.
	other, err := p.broker.Inspect(t.Context(), broker.Target{Locator: "binary:tool"})
	p.must(err)
	_, err = p.broker.Run(t.Context(), broker.Call{Target: broker.Target{Locator: "binary:cat", Pins: registry.Pins(other.Binding)}, Approve: true})
	if !fault.Is(err, fault.NotLocked) {
		t.Error(err)
	}
}
