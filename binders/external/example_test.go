package external_test

import (
	"fmt"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/external"
)

func ExampleCheckDistinct() {
	builtIn := []binder.Info{{ID: "cap/oci", Substrate: "oci", Scheme: "oci", PURLTypes: []string{"oci", "docker"}}}
	fmt.Println(external.CheckDistinct(binder.Info{ID: "acme/npm", Substrate: "npm", Scheme: "npm"}, builtIn))
	fmt.Println(external.CheckDistinct(binder.Info{ID: "acme/images", Substrate: "images", Scheme: "docker"}, builtIn))
	// Output:
	// <nil>
	// acme/images clashes with cap/oci, which has the name docker
}
