package observe_test

import (
	"fmt"

	"github.com/capbroker/capbroker/observe"
)

// A control that a backend does not mention was not enforced.
func ExampleControls() {
	controls := observe.Controls{observe.Network: {Enforced: true, Mechanism: "a network namespace"}}
	fmt.Println(controls[observe.Network].Enforced, controls[observe.Memory].Enforced)
	// Output: true false
}
