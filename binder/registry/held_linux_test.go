package registry_test

import (
	"os"
	"testing"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/receipts"
)

func TestAHeldCallRefusesALinkThatIsSwappedInAtTheLastMoment(t *testing.T) {
	r, _ := setUp(t)
	dir := rig.TempDir(t)
	must(t, os.Mkdir(dir+"/shown", 0o755))
	must(t, os.Mkdir(dir+"/private", 0o755))
	call := rig.Call("guest:x")
	call.Grants.Mounts = []authority.Mount{{Host: dir + "/shown", Guest: "/work"}}
	plan, err := r.Rehearse(t.Context(), call)
	must(t, err)
	call, err = r.Hold(plan, call)
	must(t, err)
	r.Complete(t, call)

	must(t, os.Remove(dir+"/shown"))
	must(t, os.Symlink("private", dir+"/shown"))
	ended(t, r.Attempt(t, call), receipts.Rejected, receipts.Reason(fault.PolicyDenied))
}
