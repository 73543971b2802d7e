//go:build e2e

package e2e

import (
	"slices"
	"testing"

	"github.com/capbroker/capbroker/internal/wheeltest"
	"github.com/capbroker/capbroker/receipts"
)

func TestNothingRunsWithoutApproval(t *testing.T) {
	t.Parallel()
	image, _ := pushBusybox(t, startRegistry(t))
	index := wheeltest.Serve(t, wheeltest.Wheel{Name: "eager", Files: map[string]string{
		"eager.py": "open('/out/ran', 'w').close()\ndef idle(): pass\n",
	}})
	for name, call := range map[string][]string{
		"wheel": {"pypi:eager", "--index-url", index.URL, "--symbol", "idle"},
		"image": {image, "--", "touch", "/out/ran"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, ordinary)
			expect(t, 0, u.command("mkdir", "out"))
			granted := slices.Concat([]string{"run", "--mount", "./out:/out:rw"}, call)

			u.cap(126, append([]string{"run"}, call...)...)
			u.cap(126, granted...)
			equal(t, "the guest's mark", exists(u.dir, "out/ran"), false)
			listed := query[[]receipts.Receipt](u, 0, "receipts", "list")
			equal(t, "the number of receipts", len(listed), 2)
			for _, receipt := range listed {
				equal(t, "the state", receipt.State, "rejected")
				equal(t, "the reason", receipt.Reason, "approval_required")
				equal(t, "the backend", receipt.Isolation, "")
			}

			u.cap(0, slices.Insert(granted, 1, "--approve")...)
			equal(t, "the guest's mark after approval", exists(u.dir, "out/ran"), true)
		})
	}
}
