package wasm_test

import (
	"fmt"
	"strings"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/wasm"
)

// A locator that ends in a digest is resolved once; a tag is resolved again.
func ExampleBinder_Stamp() {
	modules := wasm.New(wasm.Options{})
	for _, version := range []string{":1", "@sha256:" + strings.Repeat("0", 64)} {
		stamp, err := modules.Stamp(binder.Request{Locator: "wasm:registry.example/tools/grep" + version})
		fmt.Println(stamp.Immutable, err)
	}
	// Output:
	// false <nil>
	// true <nil>
}
