package store

import (
	"os"
	"syscall"
	"time"
)

// bootID changes whenever the kernel has lost its page cache.
func bootID() (string, error) { return syscall.Sysctl("kern.bootsessionuuid") }

func startWriteback(*os.File, int64, int64) {}

func dropCache(*os.File, int64, int64) {}

func accessTime(stat *syscall.Stat_t) time.Time { return time.Unix(stat.Atimespec.Unix()) }
