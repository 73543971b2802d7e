package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/workload"
)

// exitStatus ends a command that has already said all that it has to.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// The statuses of a command that runs nothing.
const (
	negative exitStatus = 1
	badUsage exitStatus = 2
)

// The statuses of a command that runs something, besides the guest's own.
const (
	raised      exitStatus = 1
	pastTime    exitStatus = 124
	couldNot    exitStatus = 125
	refused     exitStatus = 126
	noSuchThing exitStatus = 127
	outOfMemory exitStatus = 137
)

const runsAnnotation = "runs"

func runsSomething(command *cobra.Command) bool { return command.Annotations[runsAnnotation] != "" }

func failureStatus(command *cobra.Command, failure *fault.Error) int {
	switch {
	case runsSomething(command):
		return int(couldNot)
	case failure.Code == fault.Usage || failure.Code == fault.UnknownLocator:
		return int(badUsage)
	}
	return int(negative)
}

func runStatus(ctx context.Context, result *broker.Result) exitStatus {
	if result.Error == nil {
		return 0
	}
	if signalled, ok := errors.AsType[interruption](context.Cause(ctx)); ok {
		return exitStatus(signalled.status())
	}
	switch result.Error.Code {
	case fault.Code(receipts.ExitStatus), fault.Code(isolation.Signalled), fault.Code(isolation.ProcessLimit):
		return exitStatus(*result.Receipt.ExitCode)
	case fault.Code(workload.Raised), fault.Code(workload.BadResult):
		return raised
	case fault.Code(isolation.TimedOut):
		return pastTime
	case fault.Code(isolation.OutOfMemory):
		return outOfMemory
	case fault.ApprovalRequired, fault.PolicyDenied, fault.NotLocked, fault.BadSignature:
		return refused
	case fault.NoSuchSymbol:
		return noSuchThing
	}
	return couldNot
}
