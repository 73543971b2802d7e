package main

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/capbroker/capbroker/e2e/lab"
)

// expand puts in a value for each $name. Of $name!, only what making it leaves in the home is wanted.
func (t *site) expand(text string) string {
	return regexp.MustCompile(`\$\w+!?`).ReplaceAllStringFunc(text, func(mark string) string {
		name, dropped := strings.CutSuffix(mark[1:], "!")
		if value := t.value(name); !dropped {
			return value
		}
		return ""
	})
}

// value makes something for a small job to work on.
func (t *site) value(name string) string {
	unique := "n" + strings.ToLower(rand.Text())
	after := func(value, words string) string {
		t.keep(t.cli(strings.Fields(t.expand(words))...).run())
		return value
	}
	switch name {
	case "new":
		return unique
	case "image":
		return "oci:" + t.busybox()
	case "imageApproval":
		t.allow("$image")
		return ""
	case "functionApproval":
		t.allow("pypi:inflection --symbol camelize")
		return ""
	case "module":
		return "wasm:" + t.module()
	case "workflow":
		return t.workflow(workflowSteps)
	case "workflowRun":
		return t.idFrom("capability execute "+t.workflow(1)+" --approve", "runId")
	case "receipt":
		return t.idFrom("run $image $imageApproval! --actor agent -- echo hello", "id")
	case "refused":
		return t.idFrom("run $image --actor agent --env GREETING=$new -- echo", "id")
	case "approval":
		return t.idFrom("approve $refused", "id")
	case "unknown":
		t.check(t.killRun())
		return t.idFrom("receipts list --state unknown --limit 1", "id")
	case "gap":
		return after(unique, "gap reverse --out "+unique)
	case "ability":
		return after("inflection/*", "index add pypi:inflection")
	case "token":
		return after(unique, "tokens create "+unique+" --role agent")
	case "binderProgram":
		return lab.Source("examples/binders/native/binder.py")
	case "binder":
		return after("exe", "binders add $binderProgram")
	}
	t.check(fmt.Errorf("there is no value $%s", name))
	return ""
}

// idFrom finds the first such field in a command's document, whatever its exit status.
func (t *site) idFrom(words, field string) string {
	stdout, err := t.cmd(append([]string{"--output", "json"}, strings.Fields(t.expand(words))...)...).Output()
	var id string
	if _, rest, _ := strings.Cut(string(stdout), `"`+field+`":`); json.NewDecoder(strings.NewReader(rest)).Decode(&id) != nil {
		t.check(fmt.Errorf("cap %s gave no %s (%w): %.500s", words, field, err, stdout))
	}
	return id
}

// killRun kills cap while a guest that can write runs, so that its outcome is unknown.
func (t *site) killRun() error {
	cmd := t.cmd("run", t.value("image"), "--mount", t.folder("killed")+":/data:rw", "--approve", "--", "sh", "-c", "echo; cat")
	_, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
		return err
	}
	_, err := bufio.NewReader(out).ReadByte()
	_, _ = cmd.Process.Kill(), cmd.Wait()
	return err
}
