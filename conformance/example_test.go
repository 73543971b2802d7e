package conformance_test

import (
	"bytes"
	"context"
	"fmt"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/conformance"
	"github.com/capbroker/capbroker/workload"
)

// careless names its artifact by a tag.
type careless struct{}

func (careless) Info() binder.Info {
	return binder.Info{ID: "example/careless", Substrate: "careless", Scheme: "careless"}
}

func (careless) Bind(_ context.Context, req binder.Request, host binder.Host) (*binder.Binding, error) {
	module, err := host.Put(bytes.NewReader([]byte("\x00asm\x01\x00\x00\x00")), "")
	return &binder.Binding{
		ImmutableArtifact: req.Locator + "@latest",
		Authority:         authority.Unknown("nobody has analysed it"),
		Evidence:          []string{"it was hashed"},
		Materials:         []workload.Material{{Role: workload.Artifact, PURL: "pkg:careless/tool", Digest: module}},
		Workload:          workload.Workload{Kind: workload.WASI, Convention: workload.Command, Module: module},
	}, err
}

// In a test, end with report.Test(t).
func ExampleRunBinder() {
	report := conformance.RunBinder(context.Background(), careless{}, conformance.BinderOptions{
		Locator: "careless:tool", Only: []string{"artifact"},
	})
	for _, check := range report.Checks {
		fmt.Println(check.ID, check.Status)
	}
	// Output:
	// artifact.pinned fail
	// artifact.stored pass
	// artifact.materials pass
}
