package builtin_test

import (
	"context"
	"os"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/builtin"
	"github.com/capbroker/capbroker/workload"
)

func ExampleTable() {
	backend := builtin.Table{"input/size": {
		Version: "1.0.0",
		Run:     func(_ context.Context, job *isolation.Job) (any, error) { return len(job.Input), nil },
	}}
	_, _ = backend.Run(context.Background(), &isolation.Job{
		Workload: workload.Workload{Symbol: "input/size"}, Limits: authority.Limits{}.WithDefaults(),
		Input: []byte("[1]"), Reply: os.Stdout, Admit: func() error { return nil },
	})
	// Output: {"value":3}
}
