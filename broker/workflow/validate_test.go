package workflow_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/capbroker/capbroker/broker/workflow"
	"github.com/capbroker/capbroker/fault"
)

func (p project) validate(content string) *workflow.Validation {
	p.write("w.md", content)
	found, err := p.Validate(p.Context(), "w")
	p.must(err)
	return found
}

func TestEveryProblemHasItsLine(t *testing.T) {
	p := newProject(t)
	expectProblems(t, p.validate(markdown(
		`{provider: fils, args: []}`,
		`{provider: files, binary: ls, args: []}`,
		`{binary: ls, args: ls -l}`,
		`{binary: ls}`,
		`{name: a, binary: ls, arg: [], args: [{x: y}]}`,
		"provider: oci\n  args:\n  - busybox\n  - --approve\n  - --timeout=soon\n  - --input\n  - '@secret'\n  - ${later}",
		`{name: out, provider: text/slugfy, args: []}`,
		`{name: later, provider: text/slugify, args: [--input, '{"txt": ""}']}`,
		`{provider: oci, args: ["${out}", --mount, "${out}:/x"]}`,
		files(`write, "${ab"`),
		`{binary: "${a}", args: []}`,
		`{binary: ls, args: [!important x], with: [stray]}`,
		`text`,
	)).Problems,
		"6 did you mean files", "7 exactly one", "8 not a list", "9 no args", "10 did you mean args", "10 not text", "10 already used on line 4",
		"14 cannot give --approve", "15 duration", "17 never a file", "18 has not run", "19 text/slugify", "20 txt",
		"21 cannot decide --mount", "21 cannot decide what runs", "22 never closed", "22 takes 2", "23 never substituted",
		"24 as a tag", "24 only flags", "25 not a mapping")
}

func TestAFileCannotGiveTheCallersFlags(t *testing.T) {
	p := newProject(t)
	for _, flag := range strings.Fields(`--approve --actor=root --policy=p --index-url=u --ability-index=u --trusted-key=k --trusted-root=r
		--tuf-url=u --insecure-registry=h --registry-mirror=h --python=p --lockfile=l --isolation=wasi --idempotency-key=k --run-id=r -o --${a}`) {
		name, _, _ := strings.Cut(flag, "=")
		expectProblems(t, p.validate(markdown(fmt.Sprintf("{provider: oci, args: [x, %q]}", flag), fmt.Sprintf("{binary: x, args: [], with: [%q]}", flag))).Problems,
			"6 cannot give "+name, "7 cannot give "+name)
	}
}

func TestOnlyTheRuntimeFenceCounts(t *testing.T) {
	p := newProject(t)
	good := markdown(files("write, x, 1.10"), "provider: files\n  args:\n  - write\n  - no\n  - |\n    two\n    lines")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(good)
	decoy := markdown(files("delete, x"))
	for _, saved := range []string{
		good, utf16, "\ufeff" + strings.ReplaceAll(good, "\n", "\r\n"), strings.ReplaceAll(good, "\n", "\r"), strings.TrimSpace(good),
		strings.ReplaceAll(good, "```", "~~~~"), strings.Replace(good, "runtime", " YAML Runtime ", 1), strings.ReplaceAll(good, "\n", "\n  "),
		strings.NewReplacer("version: v1", "---\nVersion: V1", "provider: files", "Provider: files").Replace(good),
		"````md\n" + decoy + "````\n" + good, "<!--\n" + decoy + "-->\n" + good, good + strings.Replace(decoy, "runtime", "yaml", 1),
	} {
		found := p.validate(saved)
		var words [][]string
		for _, step := range found.Steps {
			words = append(words, step.Args)
		}
		if got, _ := json.Marshal(words); !found.Valid || string(got) != `[["write","x","1.10"],["write","no","two\nlines\n"]]` {
			t.Errorf("%q: %s %v", saved, got, found.Problems)
		}
	}
	for saved, want := range map[string]string{
		"": "1 no fence", strings.Replace(good, "runtime", "yaml", 1): "2 no fence", good + decoy: "16 second runtime fence",
		strings.TrimSuffix(good, "```\n"): "2 never closed", "\n```runtime\n```": "2 empty",
		strings.Replace(good, "v1", "v2", 1):                                                "3 not known",
		strings.Replace(good, "workflow:", "version: v1\nworkflow:", 1):                     "5 twice",
		markdown(files("list, ."), files("list, ."), files("read, ${a}"), files("list, .")): "8 not YAML",
		markdown(files("list, ."), "binary: ls\n\targs: []"):                                "8 not YAML",
		markdown(files("list, ."), files("list, caf\xe9")):                                  "7 not UTF-8",
		markdown(files("list, .") + "\n---\na: b"):                                          "7 second YAML document",
	} {
		expectProblems(t, p.validate(saved).Problems, want)
	}
}

func TestLimits(t *testing.T) {
	p := newProject(t)
	words := strings.Repeat("x,", 20_000)
	aliases := append([]string{"&s {binary: ls, args: [" + words + "]}"}, strings.Fields(strings.Repeat("*s ", 900))...)
	for want, steps := range map[string][]string{
		"aliases":         aliases,
		"more than 1000":  strings.Fields(strings.Repeat("{} ", 1001)),
		"max depth":       {strings.Repeat("[", 20_000)},
		"not text":        {"&loop {binary: ls, args: [*loop]}"},
		"cannot give --x": {"{provider: oci, args: [" + strings.ReplaceAll(words, "x", "--x") + "]}"},
	} {
		if found := p.validate(markdown(steps...)).Problems; len(found) == 0 || len(found) > 200 || !strings.Contains(fmt.Sprint(found), want) {
			t.Errorf("%s: %.300s", want, fmt.Sprint(found))
		}
	}
	p.write("big.md", strings.Repeat("\n", 1<<20+1))
	if _, err := p.Validate(t.Context(), "big"); !fault.Is(err, fault.TooLarge) {
		t.Error(err)
	}
}

func TestNamesAreFoundInOrder(t *testing.T) {
	p := newProject(t)
	user := p.dir + "/../user/.cap/workflows/"
	for _, path := range []string{".cap/workflows/a.md", user + "a.md", user + "b.md", p.home + "/workflows/b.md", p.home + "/workflows/c.MD", "a.md", "sub/d.md"} {
		p.write(path, markdown(files("list, .")))
	}
	for name, want := range map[string]string{
		"a": "/project/.cap/workflows/a.md", "a.md": "a.md", "./a": "./a.md", "b.md": "/user/.cap/workflows/b.md", "c": "/home/workflows/c.MD", "sub/d": "sub/d.md",
	} {
		if found, err := p.Validate(t.Context(), name); err != nil || strings.TrimPrefix(found.Path, strings.TrimSuffix(p.dir, "/project")) != want {
			t.Errorf("%s: %v %v", name, found, err)
		}
	}
	if _, err := p.Validate(t.Context(), "d"); !fault.Is(err, fault.NotFound) {
		t.Error(err)
	}
	if list := p.List(); len(list) != 3 || list[0].Source != "project" || list[1].Source != "user" || list[2].Description != "Title" {
		t.Error(list)
	}
}

func TestTheAuthorsExampleRuns(t *testing.T) {
	p := newProject(t, `permit (principal, action, resource == Binary::"git");`)
	context, err := p.AuthoringContext(t.Context(), "")
	p.must(err)
	if fmt.Sprint(context.AllowedBinaries, context.WriteRoots) != fmt.Sprintf("[git] [%s %[1]s/*]", p.dir) {
		t.Error(context.Reach)
	}
	request := p.request()
	request.Inputs["title"] = `Say "hi"`
	p.write("w.md", context.Example)
	p.run(request, "completed 2")
	p.expect("notes/say-hi.md", "# Say \"hi\"\n")
}
