package seccomp

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

func archAllowed() []uint32 { return nil }

func archModeArgs() map[uint32]uint32 { return map[uint32]uint32{} }
