package linux_test

import (
	"context"
	"fmt"

	"github.com/capbroker/capbroker/isolation/linux"
	"github.com/capbroker/capbroker/observe"
)

func ExampleBackend_Probe() {
	backend := linux.New()
	defer backend.Close()
	controls, err := backend.Probe(context.Background())
	fmt.Println(controls[observe.Network].Enforced, err)
	// Output: true <nil>
}
