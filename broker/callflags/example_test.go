package callflags_test

import (
	"fmt"

	"github.com/spf13/pflag"

	"github.com/capbroker/capbroker/broker/callflags"
)

func ExampleTerms() {
	var terms callflags.Terms
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	terms.Declare(flags)
	fmt.Println(flags.Parse([]string{"--mount", "./data:/data:rw", "--timeout", "2m"}))
	call, err := terms.Parsed()
	fmt.Println(call.Grants.Mounts, call.Limits.Timeout(), err)
	// Output:
	// <nil>
	// [{./data /data true}] 2m0s <nil>
}
