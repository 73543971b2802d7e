//go:build e2e

package docker

import api "github.com/docker/docker/api/types/container"

func (b *Backend) Weaken(weaken func(*api.Config, *api.HostConfig)) {
	b.weaken = func(s *spec) { weaken(&s.config, &s.host) }
}
