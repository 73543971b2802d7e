package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// smallJob is a line of the sweep. In its words and its request, $name is site.value(name).
type smallJob struct {
	name string
	// want is in every interface's output.
	want string
	// words are the command's, with + for a space inside one.
	words              string
	operation, request string
	// cold says that it is also timed with nothing stored, and as a server's first request.
	cold bool
}

const slugInput = `{"text":"Hello+World"}`

func smallJobs() []smallJob {
	command := func(name, rest, want string) smallJob {
		return smallJob{name: name, want: want, words: name + " " + rest}
	}
	return []smallJob{
		{"run, an image", "hello-42", "run $image $imageApproval! --actor agent -- sh -c echo+hello-$((6*7))", "execute", `$imageApproval!{"locator":"$image","args":["sh","-c","echo hello-$((6*7))"]}`, true},
		{"run, a module", "hello-42", "run $module -- echo hello-42", "execute", `{"locator":"$module","args":["echo","hello-42"]}`, true},
		{"run, a function", "HelloWorld", `run pypi:inflection $functionApproval! --actor agent --symbol camelize --input ["hello_world"]`, "execute", `$functionApproval!{"locator":"pypi:inflection","symbol":"camelize","input":["hello_world"]}`, true},
		{"run, a built-in", "hello-world", "run text/slugify --input " + slugInput, "execute", `{"locator":"text/slugify","input":` + slugInput + `}`, true},
		{"plan", "busybox@sha256:", "plan $image --approve", "plan", `{"locator":"$image"}`, true},
		{"inspect", "busybox@sha256:", "inspect $image", "inspect", `{"locator":"$image"}`, true},
		{"mine", "inflection.camelize", "mine pypi:inflection", "mine", `{"locator":"pypi:inflection"}`, false},
		{"find", "text/slugify", "find make+a+slug", "search", `{"text":"make a slug"}`, true},
		{"need", "hello-world", "need slugify+text --input " + slugInput, "need", `{"text":"slugify text","input":` + slugInput + `}`, true},
		{"compose-intent", "hello-world", "compose-intent normalize+text+then+slugify+text --input " + slugInput, "compose", `{"text":"normalize text then slugify text","input":` + slugInput + `}`, true},
		{"receipts show", "busybox@sha256:", "receipts show $receipt", "receipt", `{"id":"$receipt"}`, false},
		{"receipts list", "completed", "receipts list --limit 20", "receipts", `{"limit":20}`, false},
		{"refused", "GREETING", "", "refused", `{"id":"$refused"}`, false},
		{"approve", "agent", "approve $refused --output json", "approve", `{"id":"$refused"}`, false},
		{"receipts reconcile", "completed", "receipts reconcile $unknown --state completed --output json", "reconcile", `{"id":"$unknown","state":"completed"}`, false},
		{"lock", "sha256:", "lock $image --lockfile $new", "", "", true},
		command("approvals list", "--all $approval!", "agent"),
		command("approvals refuse", "$refused --output json", "receipt"),
		command("approvals revoke", "$approval --output json", "revoked"),
		command("gap", "reverse+the+words", "gapVersion"),
		command("build-gap", "$gap $new --output json", "main.go"),
		command("index list", "", "text/slugify"),
		command("index show", "text/slugify", "text/slugify@1.0.0"),
		command("index add", "pypi:inflection", "inflection/camelize"),
		command("index remove", "$ability", "inflection/camelize"),
		command("index build", "pypi:inflection --out $new", "contracts: "),
		command("capability validate", "$workflow", "is valid: 100 steps"),
		command("capability plan", "$workflow", "step 100 "),
		command("capability compile", "$workflow --out $new", "100 steps"),
		command("capability list", "--output json", "[]"),
		command("capability runs", "$workflowRun!", "completed"),
		command("capability authoring-context", "", "text/slugify"),
		command("policy check", "", "policy.cedar is valid"),
		command("policy explain", "$image --approve", "local-user"),
		command("policy default", "", "local-user"),
		command("policy schema", "", "entity"),
		command("store list", "$receipt!", "sha256:"),
		command("store verify", "", " 0 damaged"),
		command("store gc", "", " kept"),
		command("receipts summary", "", " receipts"),
		command("receipts records", "--kind policy", "came into force"),
		command("receipts policy", "$receipt", "local-user"),
		command("receipts replay", "$receipt --approve -- echo hello", "the output matches"),
		command("receipts export", "$receipt", "payloadType"),
		command("receipts verify", "", "verified"),
		command("receipts checkpoint", "", "cap/"),
		command("receipts key", "", "cap/"),
		command("receipts rotate-key", "", "cap/"),
		command("tokens create", "$new --role agent", "cap_"),
		command("tokens list", "$token!", "active"),
		command("tokens revoke", "$token", "revoked"),
		command("binders new", "$new", "wrote a binder"),
		command("binders add", "$binderProgram", "exe"),
		command("binders list", "", "cap/pypi"),
		command("binders remove", "$binder --output json", "exe"),
		command("conformance protocol", "", "pass"),
		command("describe", "", "reconcile"),
		command("schema", "execute", "idempotencyKey"),
		command("completion", "bash", "__start_cap"),
		command("help", "run", "--symbol"),
		command("targets", "", "linux"),
		command("doctor", "", "store"),
		{name: "/readyz", want: `"ok"`},
		{name: "/openapi.json", want: "/v1/execute"},
		{name: "/.well-known/cap/checkpoint", want: "cap/"},
		{name: "/console/", want: "<h1>Runs"},
		{name: "/console/receipts/$receipt", want: "busybox@sha256:"},
		{name: "/console/approvals", want: "<h1>Approvals"},
		{name: "/console/approvals/$refused", want: "asks to run"},
		{name: "/console/workflows", want: "<h1>Workflows"},
		{name: "/console/workflows/$workflowRun", want: "step0"},
		{name: "/console/abilities", want: "text/slugify"},
		{name: "/console/abilities/text/slugify", want: "<h1>text/slugify"},
		{name: "/console/backends", want: "<h1>Backends"},
		{name: "/console/log", want: "signed records"},
	}
}

func (j smallJob) isPage() bool { return strings.HasPrefix(j.name, "/") }

func (j smallJob) goes(via string) bool {
	switch {
	case j.isPage():
		return via == viaHTTP
	case via == viaCLI:
		return j.words != ""
	case via == viaMCP:
		return slices.Contains([]string{"execute", "inspect", "search", "need", "compose", "receipt"}, j.operation)
	}
	return j.operation != ""
}

func (j smallJob) through(t *site, via string) side {
	switch {
	case j.isPage():
		return t.page(t.expand(j.name))
	case via != viaCLI:
		return t.ask(via, j.operation, []byte(t.expand(strings.ReplaceAll(j.request, "+", " "))))
	}
	words := strings.Fields(t.expand(j.words))
	for i := range words {
		words[i] = strings.ReplaceAll(words[i], "+", " ")
	}
	return t.cli(words...)
}

// coldThrough starts its server, if any, on a home that has approvals and no store.
func (j smallJob) coldThrough(t *site, via string) side {
	t.expand(j.words)
	t.check(os.RemoveAll(filepath.Join(t.home, "store")))
	return j.through(t, via)
}

func sweepCases() (all []benchCase) {
	for _, job := range smallJobs() {
		name := "sweep-" + strings.Join(strings.FieldsFunc(job.name, func(r rune) bool { return r < 'a' }), "-") + "-"
		for _, via := range slices.DeleteFunc(interfaces(), func(via string) bool { return !job.goes(via) }) {
			cell := func(suffix, what string, turns int, build func(*stage) side) benchCase {
				return benchCase{
					name: name + strings.ToLower(via) + suffix, what: what, column: via, peer: "`cap version`", turns: turns,
					sides: func(s *stage) (side, side) {
						return s.afresh(func() side { return build(s) }).containing(job.want), s.version()
					},
				}
			}
			all = append(all, cell("", job.name, 7, func(s *stage) side { return job.through(s.warmSite(), via) }))
			if job.cold {
				all = append(all, cell("-cold", job.name+", cold", 1, func(s *stage) side { return job.coldThrough(s.coldSite(), via) }))
			}
		}
	}
	return all
}

// sweep is the table of the small jobs.
type sweep struct {
	lines []string
	cells map[[2]string]string
	peer  []time.Duration
}

func (w *sweep) add(c benchCase, ours, theirs []time.Duration) {
	if w.cells == nil {
		w.cells = map[[2]string]string{}
	}
	if !slices.Contains(w.lines, c.what) {
		w.lines = append(w.lines, c.what)
	}
	w.cells[[2]string{c.what, c.column}] = fmt.Sprintf("%.2f", median(ours).Seconds()/median(theirs).Seconds())
	w.peer = append(w.peer, theirs...)
}

func (w sweep) String() string {
	if w.lines == nil {
		return ""
	}
	var table strings.Builder
	fmt.Fprintf(&table, "\n| As a ratio to `cap version` (%.1f ms) | %s |\n|---|%s\n",
		median(w.peer).Seconds()*1000, strings.Join(interfaces(), " | "), strings.Repeat("--:|", len(interfaces())))
	for _, line := range w.lines {
		fmt.Fprintf(&table, "| %s |", line)
		for _, via := range interfaces() {
			fmt.Fprintf(&table, " %s |", cmp.Or(w.cells[[2]string{line, via}], "–"))
		}
		table.WriteString("\n")
	}
	return table.String()
}
