package guest

import (
	"sync"

	"github.com/capbroker/capbroker/internal/afterreply"
	"github.com/capbroker/capbroker/isolation"
)

// Tidy does, in a group, work that no result waits for. The kernel's teardown interrupts
// every CPU, so a standby's waits until its reply has gone.
func Tidy(job *isolation.Job, group *sync.WaitGroup, work func()) {
	if job.Standby {
		afterreply.Go(group, work)
	} else {
		group.Go(work)
	}
}
