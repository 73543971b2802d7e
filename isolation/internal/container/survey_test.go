package container

import (
	"fmt"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/internal/guest"
	"github.com/capbroker/capbroker/isolation/internal/wire"
	"github.com/capbroker/capbroker/observe"
)

const soundMounts = `1 0 0:1 / / ro,relatime - overlay overlay rw
2 1 0:2 / /tmp rw,nosuid shared:1 - tmpfs tmpfs rw,size=1k
3 1 8:1 /home /my\040data ro - ext4 /dev/sda1 rw
`

// sound is a container on cgroup v2 that has every control.
func sound() *survey {
	return &survey{
		job:     &isolation.Job{Limits: authority.Limits{}.WithDefaults()},
		layout:  &guest.Layout{Grants: []guest.Grant{{Node: guest.Node{Path: "/my data"}}}},
		options: Options{CheckGrant: func(guest.Grant, wire.Status, int) error { return nil }},
		sight: &wire.Sight{
			PID: 1, UID: 65534,
			Text: map[string]string{
				statusFile: "Threads:\t12\nCapInh:\t0\nCapPrm:\t0\nCapEff:\t0\nCapBnd:\t0\n", uidMapFile: "0 0 4294967295\n",
				cgroups + "memory.max": "536870912\n", cgroups + "pids.max": "76\n", cgroups + "cpu.max": "100000 100000\n",
			},
			Status: map[string]wire.Status{"/tmp": {Writable: true, Capacity: 256 << 20}, "/my data": {}},
		},
		mounts: parseMounts(soundMounts), controls: observe.Controls{},
	}
}

func TestJudgement(t *testing.T) {
	noPids := func(v *survey) { v.sight.Text[cgroups+"pids.max"] = "max\n" }
	for _, c := range []struct {
		change func(*survey)
		want   string
	}{
		{func(*survey) {}, "pids:{true cgroup v2 64}"},
		{func(*survey) {}, "scratch:{true"},
		{func(v *survey) { v.sight.Text[cgroups+"cpu.max"] = "max 100000\n" }, "cpu:{false"},
		{func(v *survey) { v.sight.Text[cgroups+"memory.max"] = "999999999\n" }, "memory:{false"},
		{noPids, "pids:{false"},
		{func(v *survey) { noPids(v); v.options.OwnUser = true }, "pids:{true RLIMIT_NPROC 64}"},
		{func(v *survey) { noPids(v); v.job.Required = []observe.ControlName{observe.Pids} }, "cannot enforce the pids limit"},
		{func(v *survey) { v.sight.Status["/tmp"] = wire.Status{Writable: true, Capacity: 1 << 30} }, "not capped to the limit: /tmp"},
		{func(v *survey) { v.sight.UID = 0 }, "the host's root"},
		{func(v *survey) { v.sight.UID, v.sight.Text[uidMapFile] = 0, "0 1000 1\n1 100000 65536\n" }, "uid 0, which is uid 1000"},
		{func(v *survey) { delete(v.sight.Text, statusFile) }, "it has capabilities"},
		{func(v *survey) { v.mounts["/"] = mount{} }, "its root is writable"},
		{func(v *survey) { v.mounts["/my data/usb"] = mount{} }, "can write to /my data/usb"},
		{func(v *survey) { v.options.CheckGrant = nil }, "does not have"},
	} {
		v := sound()
		c.change(v)
		if err := v.judge(); !strings.Contains(fmt.Sprint(err, v.controls), c.want) {
			t.Errorf("want %q in %v, %v", c.want, err, v.controls)
		}
	}
}

func TestAnyUnknownDeviceIsARoute(t *testing.T) {
	const idle = "Inter-|   Receive\n face |bytes\n    lo: 0 0\n tunl0: 0 0\n"
	seeing := func(devices string) *wire.Sight { return &wire.Sight{Text: map[string]string{devicesFile: devices}} }
	if hasRoute(seeing(idle)) || !hasRoute(seeing(idle+"  eth0: 0 0\n")) || !hasRoute(&wire.Sight{}) {
		t.Error("a route is misjudged")
	}
}

func TestEndingsOnCgroupV2(t *testing.T) {
	for want, text := range map[isolation.Ending]map[string]string{
		isolation.OutOfMemory:  {cgroups + "memory.events": "max 9\noom 1\noom_kill 1\noom_group_kill 0\n"},
		isolation.ProcessLimit: {cgroups + "pids.events": "max 2\n"},
		isolation.Signalled:    {cgroups + "memory.events": "max 9\noom_kill 0\n", cgroups + "pids.events": "max 0\n"},
	} {
		result, err := conclude(sound().job, &wire.Ending{Signal: 9, Processes: 1}, &wire.Sight{Text: text}, false)
		if err != nil || result.Ending != want || result.Detail != "SIGKILL" {
			t.Errorf("want %s, got %+v, %v", want, result, err)
		}
	}
}

func FuzzJudge(f *testing.F) {
	f.Add(soundMounts, "0 0 4294967295\n", "100000 100000\n")
	f.Fuzz(func(t *testing.T, mounts, uidMap, cpu string) {
		v := sound()
		v.mounts, v.sight.Text[uidMapFile], v.sight.Text[cgroups+"cpu.max"] = parseMounts(mounts), uidMap, cpu
		if v.judge() == nil && !strings.Contains(mounts, "ro") {
			t.Error("a writable root passed")
		}
	})
}
