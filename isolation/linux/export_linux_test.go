package linux

import (
	"github.com/capbroker/capbroker/isolation/linux/internal/cgroup"
	"github.com/capbroker/capbroker/isolation/linux/internal/spawn"
)

const FilterStage = "install the seccomp filter"

func (b *Backend) WithoutCgroups() { b.cgroups = func() cgroup.Parents { return cgroup.Parents{} } }

func (b *Backend) Weaken(weaken func(*spawn.Spec)) { b.weaken = weaken }

func (b *Backend) Omit(stages ...string) {
	b.Weaken(func(spec *spawn.Spec) { spec.Setup.Omit(stages...) })
}
