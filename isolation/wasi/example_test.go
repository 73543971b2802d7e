package wasi_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/capbroker/capbroker/isolation/wasi"
	"github.com/capbroker/capbroker/observe"
)

func Example() {
	cache, err := os.MkdirTemp("", "compiled")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(cache)

	controls, err := wasi.New(cache).Probe(context.Background())
	fmt.Println(controls[observe.Network].Enforced, controls[observe.Memory].Limit/(1<<20), err)
	// Output: true 512 <nil>
}
