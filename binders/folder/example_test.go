package folder_test

import (
	"fmt"
	"testing/fstest"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/folder"
)

func ExampleNew() {
	b := folder.New(folder.Options{Embedded: fstest.MapFS{}})
	origin, _ := b.Source(binder.Request{Locator: "starter:text/shout"})
	fmt.Println(b.Info().Scheme, origin.Kind, origin.Name)
	// Output: starter index text/shout
}
