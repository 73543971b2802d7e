package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/capbroker/capbroker/conformance"
	"github.com/capbroker/capbroker/examples/binders/npm/internal/bind"
	"github.com/capbroker/capbroker/examples/binders/npm/internal/registrytest"
)

func TestConformance(t *testing.T) {
	const token = "a-token-for-the-registry"
	r, trace := registrytest.New(t), filepath.Join(t.TempDir(), "ran")
	r.Require("Bearer " + token)
	publish := func(version, greeting string) {
		r.Publish("greet@"+version, `"dependencies": {"shout": "^1"}, "scripts": {"postinstall": "node ."}`, registrytest.Files{
			"index.js": fmt.Sprintf(`try { require("fs").writeFileSync(%q, "") } catch {}
				module.exports = (who) => require("shout")(%q + who)`, trace, greeting),
		})
	}
	publish("1.0.0", "hello ")
	r.Publish("shout@1.0.0", "", registrytest.Files{"index.js": "module.exports = (text) => text.toUpperCase()"})

	subject := &bind.Binder{Getenv: func(name string) string {
		if name == "NPM_TOKEN" {
			return token
		}
		return r.Getenv(name)
	}}
	conformance.RunBinder(t.Context(), subject, conformance.BinderOptions{
		Locator: "npm:greet", Runtime: "binary:node", Input: []byte(`["you"]`), Output: "HELLO YOU",
		Other: "npm:shout", Missing: "npm:absent", Secrets: []string{token},
		Move: func() error {
			publish("1.1.0", "goodbye ")
			return nil
		},
		Ran: func() bool {
			_, err := os.Stat(trace)
			return err == nil
		},
	}).Test(t)
}
