package receipts

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/gowebpki/jcs"

	"github.com/capbroker/capbroker/fault"
)

func TestCanonicalForm(t *testing.T) {
	r := Receipt{ID: NewID(), State: Failed, Error: "<é>\u2028\x1b\xff", UpstreamReceipt: json.RawMessage(`{"b": 1.0E2, "a": "\u0041"}`)}
	got := must(r.Canonical())
	for _, want := range []string{`{"actor":"",`, "\"error\":\"<é>\u2028\\u001b\ufffd\"", `"upstreamReceipt":{"a":"A","b":100}`} {
		if !bytes.Contains(got, []byte(want)) {
			t.Errorf("%s lacks %s", got, want)
		}
	}
}

func TestCanonicalRefuses(t *testing.T) {
	for text, spoil := range map[string]func(*Receipt){
		`id ""`:          func(r *Receipt) { r.ID = "" },
		`id "a\"b"`:      func(r *Receipt) { r.ID = `a"b` },
		"invalid state":  func(r *Receipt) { r.State = "" },
		"NaN":            func(r *Receipt) { r.Limits.CPUs = math.NaN() },
		"memoryBytes":    func(r *Receipt) { r.Limits.MemoryBytes = math.MaxInt64 },
		"canonical JSON": func(r *Receipt) { r.UpstreamReceipt = json.RawMessage(`{"a":1,"a":2}`) },
	} {
		r := Receipt{ID: "a", State: Failed}
		spoil(&r)
		_, err := r.Canonical()
		wantFault(t, err, fault.Usage, text)
	}
	_, err := (&Receipt{ID: "a", State: Failed, Error: strings.Repeat("x", MaxBytes)}).Canonical()
	wantFault(t, err, fault.TooLarge, "the most is")
}

// Record.Sign writes its members by hand, so a real canonicalizer checks them.
func TestStoredRecordsAreCanonical(t *testing.T) {
	for line := range bytes.Lines(must(os.ReadFile("testdata/format1/records.ndjson"))) {
		if want := append(must(jcs.Transform(line)), '\n'); !bytes.Equal(line, want) {
			t.Errorf("got %s, want %s", line, want)
		}
	}
}
