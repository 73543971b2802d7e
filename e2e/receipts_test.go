//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/capbroker/capbroker/internal/shareddata"
	"github.com/capbroker/capbroker/internal/wheeltest"
)

type object = map[string]any

func schema(t *testing.T, name string) *jsonschema.Resolved {
	text, err := os.ReadFile(shareddata.Path(t, "schemas/"+name+".schema.json"))
	check(t, err)
	resolved, err := decode[*jsonschema.Schema](t, string(text)).Resolve(nil)
	check(t, err)
	if resolved.Validate(object{}) == nil {
		t.Fatalf("%s accepts an empty object", name)
	}
	return resolved
}

func TestEverySubstrateGivesOneReceiptShape(t *testing.T) {
	t.Parallel()
	bindingSchema, receiptSchema := schema(t, "metabolic-binding"), schema(t, "metabolic-execution-receipt")
	image, _ := pushBusybox(t, startRegistry(t))
	index := wheeltest.Serve(t, wheeltest.Wheel{Name: "ratio", Files: map[string]string{"ratio.py": "def invert(n): return 1 / n\n"}})
	module := "wasm:" + modulePath
	u := newUser(t, ordinary, "CAP_INDEX_URL="+index.URL)

	expect(t, 0, u.command("mkdir", "out"))

	var printed []object
	for _, attempt := range []struct {
		state  string
		status int
		args   []string
	}{
		{"completed", 0, []string{"pypi:ratio", "--symbol", "invert", "--input", "[2]", "--approve"}},
		{"failed", 1, []string{"pypi:ratio", "--symbol", "invert", "--input", "[0]", "--approve"}},
		{"rejected", 126, []string{"pypi:ratio", "--symbol", "invert", "--input", "[2]"}},
		{"completed", 0, []string{image, "--approve", "--", "echo", "hello"}},
		{"failed", 1, []string{image, "--approve", "--", "false"}},
		{"rejected", 126, []string{image, "--", "echo", "hello"}},
		{"completed", 0, []string{module, "--", "echo", "hello"}},
		{"failed", 3, []string{module, "--", "fail"}},
		{"rejected", 126, []string{module, "--mount", "./out:/out:rw", "--", "echo", "hello"}},
	} {
		attempt.args = slices.Insert(attempt.args, 0, "run")
		receipt := query[struct{ Receipt object }](u, attempt.status, attempt.args...).Receipt
		binding := query[object](u, 0, "inspect", attempt.args[1])
		check(t, receiptSchema.Validate(receipt))
		check(t, bindingSchema.Validate(binding))
		equal[any](t, "the state", receipt["state"], attempt.state)
		equal(t, "success", receipt["status"] == "succeeded", attempt.state == "completed")
		equal(t, "the artifact", receipt["immutableArtifact"], binding["immutableArtifact"])
		contains(t, "the artifact", receipt["immutableArtifact"].(string), "@sha256:")
		printed = append(printed, receipt)
	}

	stored := query[[]object](u, 0, "receipts", "list", "--limit", "0")
	if slices.Reverse(stored); !reflect.DeepEqual(stored, printed) {
		t.Errorf("the log holds\n%v\nbut the runs printed\n%v", stored, printed)
	}
	shapes := map[any]string{}
	for _, receipt := range printed {
		// These depend on the call and not on its substrate.
		for _, field := range []string{"symbol", "approval", "inputDigest", "outputDigest", "streams"} {
			delete(receipt, field)
		}
		shape := strings.Join(slices.Sorted(maps.Keys(receipt)), " ")
		shapes[receipt["state"]] = cmp.Or(shapes[receipt["state"]], shape)
		equal(t, fmt.Sprint("the shape of ", receipt["state"], " ", receipt["substrate"]), shape, shapes[receipt["state"]])
	}
	u.cap(0, "receipts", "verify")
}

func TestVerifyNoticesEditsToTheDatabase(t *testing.T) {
	t.Parallel()
	edits, err := filepath.Glob("testdata/edits/*.sql")
	if len(edits) == 0 {
		t.Fatalf("there are no edits: %v", err)
	}
	for _, edit := range edits {
		t.Run(filepath.Base(edit), func(t *testing.T) {
			u := newUser(t, root)
			u.run(0, "wasm:"+modulePath, "--", "echo", "first")
			u.run(3, "wasm:"+modulePath, "--", "fail")
			u.run(0, "wasm:"+modulePath, "--", "echo", "last")
			database := filepath.Join(u.home, "log/ledger.db")
			tool(t, "sqlite3", database, ".read testdata/rewrite.sql")
			equal(t, "the number verified", query[struct{ Records int }](u, 0, "receipts", "verify").Records, 4) // the policy is one

			tool(t, "sqlite3", database, ".read "+edit)
			equal(t, "the error", query[document](u, 1, "receipts", "verify").Error.Code, "integrity")
		})
	}
}
