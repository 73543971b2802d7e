package registry

import (
	"strings"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/workload"
)

// backendFor never gives another backend than the one named.
func (r *Registry) backendFor(kind workload.Kind, name string) (Backend, error) {
	auto := name == "" || name == "auto"
	names := []string{"auto"}
	for _, backend := range r.config.Backends {
		if backend.Kind == kind && (auto || backend.Name == name) {
			return backend, nil
		}
		if backend.Kind == kind {
			names = append(names, backend.Name)
		}
	}
	return Backend{}, fault.New(fault.Backend, "no backend called %q runs %s workloads", name, kind).
		WithHint("--isolation takes %s for this artifact", strings.Join(names, " or "))
}
