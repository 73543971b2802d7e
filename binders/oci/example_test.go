package oci_test

import (
	"fmt"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/oci"
)

// A tag is resolved again from time to time. A digest never is.
func ExampleBinder_Stamp() {
	images := oci.New(oci.Options{Mirror: "localhost:5000"})
	for _, locator := range []string{
		"oci:busybox:1.36",
		"oci:busybox@sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
	} {
		stamp, err := images.Stamp(binder.Request{Locator: locator})
		fmt.Println(stamp.Immutable, err)
	}
	// Output:
	// false <nil>
	// true <nil>
}
