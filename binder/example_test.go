package binder_test

import (
	"fmt"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/workload"
)

func ExampleBinding_Validate() {
	tool := digest.FromString("the bytes of a tar file")
	binding := binder.Binding{
		BinderID:          "example/tools",
		ImmutableArtifact: "tool:hello@" + tool.String(),
		Evidence:          []string{"the download matched its published hash"},
		Materials:         []workload.Material{{Role: workload.Artifact, PURL: "pkg:generic/hello@1.0", Digest: tool}},
		Workload: workload.Workload{
			Kind: workload.Linux, Convention: workload.Command, Entrypoint: []string{"/hello"},
			Layers: []workload.Layer{{Digest: tool, Format: workload.Tar}},
		},
	}
	fmt.Println(binding.Validate())
	binding.Authority = authority.Unknown("native code")
	fmt.Println(binding.Validate())
	// Output:
	// binder example/tools gave a bad binding: incomplete authority must carry custom:external.opaque-effects
	// <nil>
}
