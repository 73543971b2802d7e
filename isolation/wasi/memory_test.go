package wasi_test

import (
	"strings"
	"testing"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/wasmtest"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/wasi"
)

func TestMemoryLimit(t *testing.T) {
	const pages = 256
	large := wasmtest.Command("")
	large.Pages = pages + 1
	// A refused grow gives -1, so adding 1 makes it status 0.
	exitWithGrow := func(n int) []byte {
		return wasmtest.Command(wasmtest.Const(n)+wasmtest.GrowMemory+wasmtest.Const(1)+wasmtest.AddI32+wasmtest.Call(0), procExit).Bytes()
	}
	trapAfterGrow := wasmtest.Command(wasmtest.Const(pages) + wasmtest.GrowMemory + wasmtest.Unreachable)
	hugeTable := wasmtest.Command(wasmtest.Ref(0) + wasmtest.Const(16<<20) + wasmtest.GrowTable + wasmtest.Drop + wasmtest.Forever(""))
	for name, c := range map[string]struct {
		job    *isolation.Job
		ending isolation.Ending
		status int
	}{
		"up to the last page":     {jobOf(t, exitWithGrow(pages-1)), isolation.Exited, 2},
		"a refusal that is borne": {jobOf(t, exitWithGrow(pages)), isolation.Exited, 0},
		"a trap after a refusal":  {jobOf(t, trapAfterGrow.Bytes()), isolation.OutOfMemory, 137},
		"too large at the start":  {jobOf(t, large.Bytes()), isolation.OutOfMemory, 137},
		"a growing table":         {jobOf(t, hugeTable.Bytes()), isolation.OutOfMemory, 137},
		"Go within the limit":     {goJob(t, "hoard|4"), isolation.Exited, 0},
		"Go past the limit":       {goJob(t, "hoard|64"), isolation.OutOfMemory, 137},
	} {
		t.Run(name, func(t *testing.T) {
			c.job.Limits.MemoryBytes = pages << 16
			expectEnding(t, run(t, c.job), c.ending, c.status)
		})
	}
}

func TestHostGarbageIsNotChargedToTheGuest(t *testing.T) {
	job := goJob(t, "churn|2000|/data/"+strings.Repeat("x", 16<<10))
	job.Mounts = []authority.Mount{{Host: t.TempDir(), Guest: "/data"}}
	job.Limits.MemoryBytes = 16 << 20
	expectEnding(t, run(t, job), isolation.Exited, 0)
}

func TestModuleThatExplodesWhenCompiledIsRefused(t *testing.T) {
	module := wasmtest.Command("")
	module.Funcs[0].Locals = 1 << 30
	if _, err := wasi.New(sharedCache).Run(t.Context(), jobOf(t, module.Bytes())); !fault.Is(err, fault.TooLarge) {
		t.Errorf("got %v", err)
	}
}
