package broker_test

import (
	"errors"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/wasmtest"
)

const relay = `name: relay/module
description: Relay text through a module.
inputs: [{name: text, type: string, required: true}]
returns: {type: string}
effects: [environment.read, filesystem.read, filesystem.write]
run: {locator: "wasm:./m.wasm", stdio: text}
`

func TestAChainRunsWhatWasAuthorized(t *testing.T) {
	must := func(errs ...error) {
		if t.Helper(); errors.Join(errs...) != nil {
			t.Fatal(errs)
		}
	}
	t.Chdir(t.TempDir())
	t.Setenv("HOME", t.TempDir())
	const folder = ".cap/capabilities/relay/"
	module := wasmtest.Print("a").Bytes()
	must(os.MkdirAll(folder, 0o755), os.WriteFile(folder+"capability.yaml", []byte(relay), 0o644), os.WriteFile(folder+"m.wasm", module, 0o644), os.Mkdir("out", 0o755))
	b, err := broker.Open(broker.Config{Home: t.TempDir(), Project: "."})
	must(err)
	defer b.Close()
	compose := func(onceAuthorized func()) *broker.IntentResult {
		result, _ := b.Compose(t.Context(), broker.Intent{Text: "text/normalize then relay/module", Call: broker.Call{
			Input: []byte(`{"text":"a"}`), Approve: true, Planned: sync.OnceFunc(onceAuthorized),
			Grants: authority.Grants{Mounts: []authority.Mount{{Host: "out", Guest: "/out", Writable: true}}},
		}})
		return result
	}

	result := compose(func() { must(os.Remove("out"), os.Symlink(".", "out")) })
	if result.Error == nil || result.Error.Code != fault.PolicyDenied || !strings.Contains(result.Error.Message, "now leads to") {
		t.Errorf("with another mount: %s: %v", result.State, result.Error)
	}

	must(os.Remove("out"), os.Mkdir("out", 0o755))
	authorized := result.Receipt.BindingDigest
	const emptySection = "\x00\x02\x01x"
	result = compose(func() { must(os.WriteFile(folder+"m.wasm", append(module, emptySection...), 0o644)) })
	if result.Error == nil && result.Receipt.BindingDigest != authorized || result.Error != nil && result.Error.Code != fault.NotLocked {
		t.Errorf("with other content: %s: %v", result.State, result.Error)
	}
}
