package folder

import (
	"context"
	"fmt"
	"slices"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/workload"
)

// bindExecutor gives the executor's binding, in which its own artifact has another
// role: an image is the runtime, and a wheel the first dependency.
func bindExecutor(ctx context.Context, req binder.Request, host binder.Host, a ability) (*binder.Binding, error) {
	req.Locator, req.Locked, req.Pins = a.executor, false, withoutArtifact(req.Pins)
	for _, role := range []workload.Role{workload.Dependency, workload.Runtime} {
		if i := first(req.Pins, role); i >= 0 {
			req.Pins[i].Role = workload.Artifact
			break
		}
	}
	binding, err := host.Bind(ctx, req)
	if err != nil {
		return nil, fmt.Errorf("the executor of %s: %w", a.ID(), err)
	}
	if binding.Workload.Kind != workload.Linux {
		return nil, fault.New(fault.Unsupported, "the executor of %s has no file system to lay a folder over", a.ID()).
			WithHint("name an image or a wheel's script; a WASM module runs alone, as run.locator")
	}
	executor := binding.Materials[first(binding.Materials, workload.Artifact)]
	executor.Role = workload.Runtime
	if executor.Digest != binding.Workload.Image {
		executor.Role = workload.Dependency
	}
	binding.Materials = append([]workload.Material{executor}, withoutArtifact(binding.Materials)...)
	binding.Evidence = append([]string{"executor: " + binding.ImmutableArtifact}, binding.Evidence...)
	if len(a.Run.Args) > 0 {
		binding.Workload.DefaultArgs = a.Run.Args
	}
	return binding, nil
}

func first(materials []workload.Material, role workload.Role) int {
	return slices.IndexFunc(materials, func(m workload.Material) bool { return m.Role == role })
}
