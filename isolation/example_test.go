package isolation_test

import (
	"errors"
	"fmt"

	"github.com/capbroker/capbroker/isolation"
)

func ExampleNotStarted() {
	err := isolation.NotStarted(errors.New("mount /proc: operation not permitted"))
	fmt.Println(err, errors.Is(err, isolation.ErrNotStarted))
	// Output: mount /proc: operation not permitted true
}
