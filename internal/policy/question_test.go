package policy

import (
	"testing"

	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/workload"
)

func TestASignatureCoversNoOtherPackageWithTheSameDigest(t *testing.T) {
	rules := load(t, everything+`forbid (principal, action == Action::"run", resource is Package) unless { resource.provenance == "verified" };`)
	c := Call{Digest: artifact, Materials: []workload.Material{
		{Role: workload.Artifact, PURL: "pkg:toy/signed@1", Digest: artifact}, {Role: workload.Runtime, PURL: "pkg:oci/base", Digest: artifact},
	}}
	for ofRuntime, want := range map[observe.ProvenanceStatus]Answer{observe.Verified: Allow, observe.Absent: Deny} {
		c.Provenance = []observe.Provenance{
			{PURL: "pkg:toy/signed@1", Digest: artifact, Status: observe.Verified}, {PURL: "pkg:oci/base", Digest: artifact, Status: ofRuntime},
		}
		if decision, err := rules.Run(Actor{Name: "bot"}, c); err != nil || decision.Answer() != want {
			t.Errorf("with a runtime that is %s: %v, %v", ofRuntime, decision, err)
		}
	}
}
