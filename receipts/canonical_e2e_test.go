//go:build e2e

package receipts

import (
	"bytes"
	"os"
	"testing"

	"github.com/capbroker/capbroker/internal/shareddata"
)

func TestRFC8785TestData(t *testing.T) {
	for _, name := range []string{"arrays", "french", "structures", "unicode", "values", "weird"} {
		read := func(folder string) []byte {
			return must(os.ReadFile(shareddata.Path(t, "jcs/"+folder+"/"+name+".json")))
		}
		r := Receipt{ID: "a", State: Failed, UpstreamReceipt: read("input")}
		if got, want := must(r.Canonical()), read("output"); !bytes.HasSuffix(got, append(want, '}')) {
			t.Errorf("%s: %s does not end with %s", name, got, want)
		}
	}
}
