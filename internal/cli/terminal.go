package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

// guestStdin is empty for a background job, which a read of the terminal would stop.
func guestStdin() io.Reader {
	if isTerminal(os.Stdin) && !inForeground(os.Stdin) {
		return nil
	}
	return os.Stdin
}

func inForeground(terminal *os.File) bool {
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	// A terminal that does not control this process has no say over it.
	return err != nil || group == unix.Getpgrp()
}

// canAsk reports whether a person is at the terminal.
func (a *app) canAsk() bool {
	return a.out.format == formatText && a.out.stderrIsTerminal && isTerminal(os.Stdin) && inForeground(os.Stdin)
}

// confirm fails unless the person says yes.
func (a *app) confirm(ctx context.Context, question string) error {
	_ = a.out.stdout.Flush()
	fmt.Fprint(a.out.stderr, question, " [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		fmt.Fprintln(a.out.stderr)
		return ctx.Err()
	case answer := <-answers:
		if answer != "y" && answer != "yes" {
			return fault.New(fault.ApprovalRequired, "approval was declined")
		}
		return nil
	}
}

func (a *app) prompt(ctx context.Context, plan *broker.Plan) (*receipts.Approval, error) {
	writePlan(a.out.stderr, plan)
	return new(receipts.Approval), a.confirm(ctx, "Run it?")
}
