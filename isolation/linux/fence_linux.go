package linux

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/isolation/internal/guest"
	"github.com/capbroker/capbroker/isolation/internal/landlock"
	"github.com/capbroker/capbroker/observe"
)

const fenceStage = "apply Landlock to the grants"

// fenceGrants is landlock.Fence.Raise as steps. It follows the pivot.
func (p *plan) fenceGrants(l *guest.Layout) {
	fence := l.Fence(landlock.Version)
	if fence == nil {
		return
	}
	attr := &unix.LandlockRulesetAttr{Handled_access_fs: fence.Handled}
	ruleset := p.Call(fenceStage, unix.SYS_LANDLOCK_CREATE_RULESET, attr, unsafe.Sizeof(*attr))
	for path, rights := range fence.Allowed {
		rule := &unix.LandlockPathBeneathAttr{Allowed_access: rights}
		opened := p.Call(fenceStage, unix.SYS_OPENAT, unix.AT_FDCWD, path, unix.O_PATH|unix.O_CLOEXEC)
		opened.CopyTo(&rule.Parent_fd)
		opened.Tolerate(unix.EACCES)
		p.Call(fenceStage, unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, rule).Tolerate(unix.EBADF)
	}
	p.Call(fenceStage, unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset)
	p.applied(observe.Filesystem, p.controls[observe.Filesystem].Mechanism+"; "+fence.String(), 0)
}
