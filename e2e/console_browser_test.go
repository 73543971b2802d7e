//go:build e2e

package e2e

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// browser is one tab of a headless Chromium that can resolve no name but localhost.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) browser {
	path, err := exec.LookPath("chromium")
	check(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"))
	ctx, giveUp := context.WithTimeout(context.WithoutCancel(t.Context()), 3*time.Minute)
	ctx, release := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() { closeTab(); release(); giveUp() })
	b := browser{t, ctx}
	b.do()
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	check(b.t, chromedp.Do(b.ctx, steps...))
}

// load takes steps that end in a new page with this status.
func (b browser) load(status int64, steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	response, err := chromedp.RunResponse(b.ctx, steps...)
	if check(b.t, err); response.Status != status {
		b.t.Fatalf("%s gave %d, want %d", response.URL, response.Status, status)
	}
}

func read[T any](b browser, action chromedp.Action[T]) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, action)
	check(b.t, err)
	return value
}

func (b browser) shows(parts ...string) {
	b.t.Helper()
	text := read(b, chromedp.Evaluate[string]("document.body.innerText"))
	for _, part := range parts {
		if !strings.Contains(text, part) {
			b.t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

// tabTo presses Tab until the focus is on what the selector names.
func (b browser) tabTo(selector string) {
	b.t.Helper()
	for range 60 {
		if read(b, chromedp.Evaluate[bool]("document.activeElement.matches(`"+selector+"`)")) {
			return
		}
		b.do(chromedp.KeyEvent("\t"))
	}
	b.t.Fatalf("the keyboard does not reach %s", selector)
}

// press follows a link or sends a form, by keyboard.
func (b browser) press(selector string, status int64) {
	b.t.Helper()
	b.tabTo(selector)
	b.load(status, chromedp.KeyEvent("\r"))
}

func (b browser) allowScripts(allowed bool) {
	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: !allowed})
	check(b.t, err)
}

func (b browser) background(scheme string) string {
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	check(b.t, err)
	return read(b, chromedp.Evaluate[string]("getComputedStyle(document.body).backgroundColor"))
}
