package pypi_test

import (
	"fmt"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/pypi"
	"github.com/capbroker/capbroker/fault"
)

func Example() {
	b := pypi.New(pypi.Options{Indexes: []string{"https://index.example/simple"}})
	fmt.Println(b.Info().Scheme)

	// Stamp reads the locator and uses no network.
	_, err := b.Stamp(binder.Request{Locator: "pypi:./app-1.0.tar.gz"})
	fmt.Println(fault.From(err).Code, err)
	// Output:
	// pypi
	// unsupported "./app-1.0.tar.gz" is not a wheel, and source is never built
}
