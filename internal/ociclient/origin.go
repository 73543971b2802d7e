package ociclient

import (
	"strings"

	"github.com/capbroker/capbroker/workload"
)

// Origin is the repository as policy sees it.
func (r Reference) Origin() workload.Origin {
	host := strings.TrimSuffix(strings.TrimSuffix(r.Registry, ":443"), ".")
	return workload.Origin{Kind: workload.FromRegistry, Name: host + "/" + r.Repository, Host: host}
}
