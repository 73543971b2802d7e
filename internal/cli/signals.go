package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// grace is how long an interrupted cap may take to record its receipt. It is
// only used up when something else blocks, such as a reader that has stalled.
const grace = 5 * time.Second

// interruption is the cause of a context that a signal ended.
type interruption struct{ signal syscall.Signal }

func (i interruption) Error() string { return i.signal.String() }
func (i interruption) Unwrap() error { return context.Canceled }
func (i interruption) status() int   { return 128 + int(i.signal) }

func untilSignalled(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancelCause(ctx)
	// A reader that closes early must not end cap before its receipt is written.
	signal.Ignore(syscall.SIGPIPE)
	go func() {
		signals := make(chan os.Signal, 2)
		for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
			// Under nohup a hang-up is meant to be ignored.
			if s != syscall.SIGHUP || !signal.Ignored(s) {
				signal.Notify(signals, s)
			}
		}
		first := interruption{(<-signals).(syscall.Signal)}
		cancel(first)
		time.Sleep(grace)
		os.Exit(first.status())
	}()
	return ctx
}
