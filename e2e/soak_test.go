//go:build e2e

package e2e

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/ops"
)

var soakCalls = flag.Int("soak-calls", 2000, "how many calls the soak test makes")

const soakClients = 64

// mostPooled is two for each of three connections, and one that they share.
const mostPooled = 7

// holdings is what a server has of the machine, memory aside.
type holdings struct {
	descriptors, mounts, cgroups, children int
	// pooled counts the descriptors of the log's connections, of which a quiet server may keep a few.
	pooled int
}

func (h *servedHome) proc(name string) string {
	content, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", h.server.PID, name))
	check(h.t, err)
	return string(content)
}

func (h *servedHome) holdings() (held holdings) {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", h.server.PID))
	for _, path := range descriptors {
		if file, _ := os.Readlink(path); strings.Contains(file, "/ledger.db") {
			held.pooled++
		} else {
			held.descriptors++
		}
	}
	// Other tests mount things too, but not from this home.
	held.mounts = strings.Count(h.proc("mountinfo"), h.home)
	held.cgroups = len(cgroupsOf(h.server.PID))
	statuses, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range statuses {
		status, _ := os.ReadFile(path) // it may have exited
		held.children += strings.Count(string(status), fmt.Sprintf("\nPPid:\t%d\n", h.server.PID))
	}
	return held
}

// atRest waits until standbys have been made and sandboxes and connections tidied away.
func (h *servedHome) atRest() (held holdings, kibibytes int) {
	h.bot.HTTP.CloseIdleConnections()
	for same, tries := 0, 0; (same < 15 || held.pooled > mostPooled) && tries < 600; tries++ {
		time.Sleep(100 * time.Millisecond)
		if now := h.holdings(); now != held {
			held, same = now, 0
		}
		same++
	}
	_, rest, _ := strings.Cut(h.proc("status"), "RssAnon:")
	_, err := fmt.Sscan(rest, &kibibytes)
	check(h.t, err)
	return held, kibibytes
}

// soakCall mixes images, modules, built-ins and failures, and checks that the answer is this call's.
func (h *servedHome) soakCall(ctx context.Context, name string, n int) (receiptID string, err error) {
	request, want := ops.ExecuteRequest{Args: []string{"echo", name}}, "completed "+name+"\nnull"
	request.Locator, request.RunID = h.image, name
	switch n % 10 {
	case 0:
		request.Locator = h.module
	case 1:
		request.Locator, request.Args, request.Input, want = "text/slugify", nil, fmt.Appendf(nil, `{"text":%q}`, name), `completed "`+name+`"`
	case 2:
		request.Args, want = []string{"false"}, "failed null"
	}
	var result *broker.Result
	// A server keeps the results of submitted calls for ten minutes, so their number is bounded.
	if n%101 > 0 || n > 5000 {
		result, err = h.bot.Execute(ctx, request)
	} else if call, submitErr := h.bot.Submit(ctx, request); submitErr != nil {
		err = submitErr
	} else {
		result, err = h.bot.Wait(ctx, call.ID)
	}
	if result == nil || fmt.Sprintf("%s %s%s", result.State, result.Stdout, result.Output) != want {
		return "", fmt.Errorf("%s gave %+v, and the error %w", name, result, err)
	}
	return result.Receipt.ID, nil
}

// soak returns each call's receipt, by its run id.
func (h *servedHome) soak(prefix string, calls int) map[string]string {
	ctx, cancel := context.WithTimeout(h.t.Context(), time.Minute+time.Duration(calls)*50*time.Millisecond)
	defer cancel()
	var next atomic.Int64
	var clients sync.WaitGroup
	ids := make([]string, calls)
	for range soakClients {
		clients.Go(func() {
			for n := int(next.Add(1)) - 1; n < calls; n = int(next.Add(1)) - 1 {
				var err error
				if ids[n], err = h.soakCall(ctx, fmt.Sprint(prefix, n), n); err != nil {
					h.t.Error(err)
					return
				}
			}
		})
	}
	clients.Wait()
	byRun := map[string]string{}
	for n, id := range ids {
		byRun[fmt.Sprint(prefix, n)] = id
	}
	return byRun
}

func TestSoak(t *testing.T) {
	const mostGrowthKiB = 24 << 10
	h := newServedHome(t)
	h.bot.HTTP = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: soakClients}}
	h.approveStanding(ops.ExecuteRequest{Target: broker.Target{Locator: h.image}})
	h.soak("warm", 4*soakClients)
	before, memoryBefore := h.atRest()

	began := time.Now()
	returned := h.soak("call", *soakCalls)
	took := time.Since(began)
	after, memoryAfter := h.atRest()
	t.Logf("%d calls in %v; before: %+v and %d KiB; after: %+v and %d KiB", *soakCalls, took, before, memoryBefore, after, memoryAfter)
	if after.pooled > mostPooled {
		t.Errorf("the log has over %d descriptors", mostPooled)
	}
	after.pooled = before.pooled
	equal(t, "what the server holds", after, before)
	if memoryAfter > memoryBefore+mostGrowthKiB {
		t.Errorf("memory grew by over %d KiB", mostGrowthKiB)
	}

	for line := range strings.Lines(h.cap(0, "receipts", "list", "--limit", "0", "--output", "ndjson", "--fields", "id,runId")) {
		if r := decode[struct{ ID, RunID string }](t, line); strings.HasPrefix(r.RunID, "call") {
			equal(t, "the receipt of "+r.RunID, r.ID, returned[r.RunID])
			delete(returned, r.RunID)
		}
	}
	equal(t, "the calls with no receipt", len(returned), 0)
	h.cap(0, "receipts", "verify")
}
