package ociclient

import (
	"github.com/capbroker/capbroker/internal/fetch"
	"github.com/capbroker/capbroker/workload"
)

// Origin is the repository as policy sees it.
func (r Reference) Origin() workload.Origin {
	host := fetch.CanonicalHost(r.Registry)
	return workload.Origin{Kind: workload.FromRegistry, Name: host + "/" + r.Repository, Host: host}
}
