package ledger

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"testing"

	"github.com/capbroker/capbroker/receipts"
)

func TestAChangeThatFailsLeavesTheRestOfItsTransaction(t *testing.T) {
	l, err := Open(t.TempDir())
	must(t, err)
	defer l.Close()
	const changes = 6
	refused := errors.New("refused")
	errs := make([]error, changes)
	var writers sync.WaitGroup
	l.writing.Lock()
	for i := range changes {
		writers.Go(func() {
			errs[i] = l.writeFacts(func(tx querier, h *head) error {
				err := l.appendFact(tx, h, "trial", fmt.Sprint(i), receipts.Spending{})
				if i%2 == 1 {
					return refused
				}
				return err
			})
		})
	}
	for queued := 0; queued < changes; runtime.Gosched() {
		l.mu.Lock()
		queued = len(l.queue)
		l.mu.Unlock()
	}
	l.writing.Unlock()
	writers.Wait()

	for i, err := range errs {
		kept, readErr := hasFact(l.db, "trial", fmt.Sprint(i))
		must(t, readErr)
		if fails := i%2 == 1; kept == fails || errors.Is(err, refused) != fails || !fails && err != nil {
			t.Errorf("change %d gave %v, and was kept: %t", i, err, kept)
		}
	}
	if report, err := l.Verify(); err != nil || report.Records != changes/2 {
		t.Errorf("the log verifies as %+v, %v", report, err)
	}
}
