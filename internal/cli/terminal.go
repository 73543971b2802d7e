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

// approver is --approve, or else the person at the terminal, if there is one.
func (a *app) approver(b *broker.Broker, approved bool) broker.Approver {
	if approved {
		return b.Approve("flag")
	}
	if a.out.format != formatText || !a.out.stderrIsTerminal || !isTerminal(os.Stdin) || !inForeground(os.Stdin) {
		return nil
	}
	return func(ctx context.Context, plan *broker.Plan) (*receipts.Approval, error) {
		writePlan(a.out.stderr, plan)
		fmt.Fprint(a.out.stderr, "Run it? [y/N] ")
		answers := make(chan string, 1)
		go func() {
			line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
			answers <- strings.ToLower(strings.TrimSpace(line))
		}()
		select {
		case <-ctx.Done():
			fmt.Fprintln(a.out.stderr)
			return nil, ctx.Err()
		case answer := <-answers:
			if answer != "y" && answer != "yes" {
				return nil, fault.New(fault.ApprovalRequired, "approval was declined")
			}
			return b.Approve("prompt")(ctx, plan)
		}
	}
}
