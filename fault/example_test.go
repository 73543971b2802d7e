package fault_test

import (
	"fmt"

	"github.com/capbroker/capbroker/fault"
)

func ExampleFrom() {
	cause := fault.New(fault.NotFound, "there is no tag %q", "lastest").WithHint("did you mean latest?")
	described := fault.From(fmt.Errorf("busybox: %w", cause))
	fmt.Printf("%s\n%s\n%s\n", described.Code, described.Message, described.Hint)
	// Output:
	// not_found
	// busybox: there is no tag "lastest"
	// did you mean latest?
}
