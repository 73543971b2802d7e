package binary_test

import (
	"fmt"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/binary"
)

func ExampleBinder_Source() {
	for _, locator := range []string{"binary:git", "binary:./git"} {
		origin, err := binary.Binder{}.Source(binder.Request{Locator: locator})
		fmt.Printf("%q %v\n", origin.Name, err)
	}
	// Output:
	// "git" <nil>
	// "" the binary "./git" is neither a bare name nor a clean, absolute path
}
