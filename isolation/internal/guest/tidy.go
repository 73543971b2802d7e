package guest

import (
	"sync"
	"time"

	"github.com/capbroker/capbroker/isolation"
)

// Tidy does, in a group, work that no result waits for. The kernel's teardown interrupts
// every CPU, so a standby's waits until its reply has gone.
func Tidy(job *isolation.Job, group *sync.WaitGroup, work func()) {
	const untilReplied = 2 * time.Millisecond
	if !job.Standby {
		group.Go(work)
		return
	}
	group.Add(1)
	time.AfterFunc(untilReplied, func() {
		defer group.Done()
		work()
	})
}
