package kubernetes

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/internal/ociclient"
	"github.com/capbroker/capbroker/isolation"
)

func TestAlterations(t *testing.T) {
	c := &call{
		job:   &isolation.Job{Limits: authority.Limits{}.WithDefaults()},
		image: ociclient.Reference{Registry: "registry.example", Repository: "cap", Digest: digest.FromString("root")},
	}
	c.asked = c.manifest([]string{"/tmp"})
	asked, err := json.Marshal(c.asked.Spec)
	if err != nil {
		t.Fatal(err)
	}
	const inSpec, inContainer = `"restartPolicy"`, `"stdinOnce"`
	for _, edit := range []struct{ old, new, want string }{
		{inSpec, `"tolerations":[{}],"hostNetwork":false,` + inSpec, ""},
		{"registry.example/", "mirror.example/", ""},
		{`"memory":"512Mi"`, `"memory":"1Gi"`, ""},
		{c.image.Digest.Encoded(), digest.FromString("other").Encoded(), "spec.containers[0].image"},
		{`"containers":[`, `"containers":[{"name":"proxy"},`, "spec.containers"},
		{`"volumes":[`, `"volumes":[{"name":"token"},`, "spec.volumes"},
		{`"automountServiceAccountToken":false,`, "", "spec.automountServiceAccountToken"},
		{`"RuntimeDefault"`, `"Unconfined"`, "spec.securityContext.seccompProfile.type"},
		{inSpec, `"hostNetwork":true,` + inSpec, "spec.hostNetwork"},
		{inSpec, `"initContainers":[{}],` + inSpec, "spec.initContainers"},
		{inContainer, `"lifecycle":{},` + inContainer, "spec.containers[0].lifecycle"},
	} {
		var admitted object
		edited := strings.Replace(string(asked), edit.old, edit.new, 1)
		if err := json.Unmarshal([]byte(edited), &admitted); err != nil || edited == string(asked) {
			t.Fatalf("%s was not made into %s: %v", edit.old, edit.new, err)
		}
		if got := c.alteration(admitted); got != edit.want {
			t.Errorf("with %s, the alteration is %q, want %q", edit.new, got, edit.want)
		}
	}
}

func TestQuantitiesAreCanonical(t *testing.T) {
	got := strings.Join([]string{bytes(256 << 20), bytes(500e6), bytes(1<<20 + 1), cpus(1), cpus(0.25), cpus(0.0005)}, " ")
	if want := "256Mi 500M 1048577 1 250m 1m"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
