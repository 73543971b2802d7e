//go:build e2e

package e2e

import (
	"encoding/json"
	"html/template"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/e2e/lab"
)

const markup = `<img id=planted src=x onerror=document.title='ran'>`

func TestConsoleInABrowser(t *testing.T) {
	// The backends are probed, and must find no engine or cluster of the machine's.
	absent := filepath.Join(t.TempDir(), "absent")
	u := newUser(t, root, "DOCKER_HOST=unix://"+absent, "KUBECONFIG="+absent)
	check(t, os.CopyFS(filepath.Join(u.dir, ".cap/capabilities/report"), os.DirFS("testdata/console/report")))
	call := func(status int, args ...string) (result broker.Result) {
		check(t, json.Unmarshal([]byte(u.cap(status, append([]string{"run", "--output", "json"}, args...)...)), &result))
		return result
	}
	summarize := []string{"report/summarize", "--input", `{"title": "` + markup + `"}`}
	call(0, "text/slugify", "--input", `{"text": "a"}`, "--actor", "bot")
	asked := call(126, summarize...).Receipt.ID
	token := strings.TrimSpace(u.cap(0, "tokens", "create", "kim", "--role", "approver"))
	server, err := lab.StartServer(u.command(capPath, "serve"))
	check(t, err)
	defer func() { check(t, server.Stop()) }()

	b := newBrowser(t)
	b.allowScripts(false)
	b.load(200, chromedp.Navigate(server.URL))
	b.tabTo("[name=token]")
	b.load(200, chromedp.KeyEvent(token+"\r"))
	session := read(b, chromedp.Location())
	b.shows("text/slugify", "report/summarize")

	b.tabTo("[type=search]")
	b.load(200, chromedp.KeyEvent("summar\r"))
	if rows := read(b, chromedp.Evaluate[int]("document.querySelectorAll('#runs tbody tr').length")); rows != 1 {
		t.Errorf("the filter left %d rows", rows)
	}
	b.press(".lead", 200)
	b.shows(asked, "Why it did not run", "Included at position")

	// These sites are given the session's address, which a real one could not know.
	forged := template.Must(template.ParseFiles("testdata/console/forged.html"))
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if cookies := r.Header.Get("Cookie"); cookies != "" {
			t.Errorf("another port was sent %s for %s", cookies, r.URL)
		}
		_ = forged.Execute(w, session+"approvals/"+asked+"/approve")
	}))
	defer other.Close()
	for _, site := range []string{other.URL, strings.Replace(other.URL, "127.0.0.1", "localhost", 1)} {
		b.load(200, chromedp.Navigate(site+"/console/"))
		b.press("button", 403)
	}
	call(126, summarize...)

	b.load(200, chromedp.Navigate(session+"approvals"))
	b.press("#waiting .lead", 200)
	b.shows("What would run", markup)
	b.press("#approve", 200)
	b.shows("Approved.", "Nothing is waiting")
	ran := call(1, summarize...).Receipt
	if ran.Approval == nil || ran.Approval.Approver != "kim" {
		t.Errorf("it ran with the approval %+v", ran.Approval)
	}

	b.allowScripts(true)
	waiting := call(126, summarize...).Receipt.ID
	flaws, err := os.ReadFile("testdata/console/flaws.js")
	check(t, err)
	b.do(chromedp.EmulateViewport(360, 740))
	for page, text := range map[string]string{
		"": "Completed", "receipts/" + ran.ID: markup, "approvals": "Waiting", "approvals/" + waiting: markup, "workflows": "No workflow",
		"abilities?type=talent": `<img id="planted"`, "abilities/report/summarize": `<img id="planted"`, "backends": "seccomp", "log": "Checkpoint",
	} {
		b.load(200, chromedp.Navigate(session+page))
		b.shows(text)
		if found := read(b, chromedp.Evaluate[[]string](string(flaws))); len(found) > 0 {
			t.Errorf("%q: %q", page, found)
		}
	}
	if light, dark := b.background("light"), b.background("dark"); light == dark {
		t.Errorf("both schemes have the background %s", light)
	}

	// With scripts, a link that holds no session needs no second sign-in.
	b.load(200, chromedp.Navigate(session))
	b.do(chromedp.Evaluate[chromedp.Void]("location.assign('/console/approvals/"+waiting+"')"), chromedp.WaitVisible(chromedp.CSS("#approve")))
	u.cap(0, "tokens", "revoke", "kim")
	b.press("#approve", 403)
	b.shows("The token is revoked.")
	call(126, summarize...)
}
