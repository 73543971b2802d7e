package httpapi

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/receipts"
)

func TestPlainHTTPIsForLoopback(t *testing.T) {
	for address, plain := range map[string]bool{
		"127.0.0.1:1": true, "[::1]:1": true, "localhost:1": true, ":1": false, "0.0.0.0:1": false, "[::]:1": false, "192.0.2.1:1": false, "a.example:1": false,
	} {
		if err := (Config{Address: address}).checkAddress(); (err == nil) != plain {
			t.Errorf("%s: got %v", address, err)
		}
		for _, config := range []Config{{Address: address, UnsafePlainHTTP: true}, {Address: address, CertFile: "c", KeyFile: "k"}} {
			if err := config.checkAddress(); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestHeldCallsAreBounded(t *testing.T) {
	var all calls
	result, mebibyte := &broker.Result{State: receipts.Completed, Receipt: &receipts.Receipt{ID: "r"}}, make([]byte, 1<<20)
	var made []*call
	for range mostEndedCalls + 1 {
		made = append(made, all.add("bot", "execute", nil))
		all.finish(made[len(made)-1], result, mebibyte)
	}
	if _, err := all.find("bot", made[0].document.ID); err == nil || len(all.byID) != mostEndedCalls || all.heldBytes() != mostResultBytes {
		t.Errorf("%d calls and %d bytes are held", len(all.byID), all.heldBytes())
	}
	if old := all.view(made[1]); old.Result != nil || old.ReceiptID != "r" || all.view(made[mostEndedCalls]).Result == nil {
		t.Error("an old call should keep only its receipt's id, and the newest its result")
	}
}

func TestAnActorEvictsOnlyItsOwnCalls(t *testing.T) {
	var all calls
	large := make([]byte, mostResultBytes+1)
	finish := func(actor string, size int) *call {
		c := all.add(actor, "execute", nil)
		all.finish(c, &broker.Result{State: receipts.Completed}, large[:size])
		return c
	}
	modest, own := finish("other", 10), finish("bot", 10)
	if oversized := finish("bot", len(large)); all.view(oversized).Result != nil || all.view(own).Result == nil {
		t.Error("an oversized result was not dropped alone")
	}
	finish("bot", mostResultBytes)
	for range mostEndedCalls {
		finish("bot", 1<<20)
	}
	if _, err := all.find("other", modest.document.ID); err != nil || all.view(modest).Result == nil || all.heldBytes() > mostResultBytes {
		t.Errorf("with %d bytes held, another's call is %+v, %v", all.heldBytes(), all.view(modest), err)
	}
}

func FuzzWithKey(f *testing.F) {
	f.Add([]byte(` {"locator":"x"}`), `a"b`)
	f.Add([]byte(`{ }`), `"k"`)
	f.Fuzz(func(t *testing.T, body []byte, key string) {
		keyed, err := withKey(body, &ops.Operation{Runs: true}, []string{key})
		if err == nil && json.Valid(bytes.TrimSpace(keyed)) != json.Valid(bytes.TrimSpace(body)) {
			t.Errorf("%q became %q", body, keyed)
		}
	})
}
