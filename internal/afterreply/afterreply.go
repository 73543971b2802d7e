package afterreply

import (
	"sync"
	"time"
)

// delay is enough for a receipt to be synced on a quick disk, and its reply read.
const delay = 2 * time.Millisecond

// Go does work in a group, a moment from now or once hurry is called.
func Go(group *sync.WaitGroup, work func()) (hurry func()) {
	group.Add(1)
	timer := time.AfterFunc(delay, func() {
		defer group.Done()
		work()
	})
	return func() {
		if timer.Stop() {
			timer.Reset(0)
		}
	}
}
