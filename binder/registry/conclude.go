package registry

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	json "github.com/go-json-experiment/json/v1"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/workload"
)

// fail concludes the attempt with an error.
func (a *attempt) fail(state receipts.State, err error) {
	a.Err = fault.From(err)
	if a.Err.Code == fault.Cancelled && state != receipts.Unknown {
		state, a.Err = receipts.Cancelled, interrupted()
	}
	a.Receipt.Error = a.Err.Message
	if code := workload.ExceptionKind(a.Err.Code); code == workload.BadInput || code == workload.BadResult {
		// The cause may quote a payload, which only the caller may see.
		a.Receipt.Error = fmt.Sprintf("the call's %s was not valid", strings.TrimPrefix(string(code), "bad_"))
	}
	a.Receipt.Conclude(state, receipts.Reason(a.Err.Code), time.Now())
}

func interrupted() *fault.Error {
	return failure(receipts.Interrupted, "the run was interrupted")
}

func failure[Reason ~string](reason Reason, format string, args ...any) *fault.Error {
	return fault.New(fault.Code(reason), format, args...)
}

// conclude judges a guest that ran. The cause is why its context ended, if it did.
func (a *attempt) conclude(result isolation.Result, streams *streams, cause error) {
	a.Receipt.ExitCode, a.Receipt.Usage = &result.ExitCode, &result.Usage
	if result.Ending == isolation.Stopped && !errors.Is(cause, errOutputLimit) {
		a.fail(receipts.Cancelled, interrupted())
		return
	}
	err := a.limitReached(result, cause)
	if err == nil {
		err = streams.lost()
	}
	var reply workload.Reply
	if err == nil && streams.reply.Len() > 0 && json.Unmarshal(streams.reply.Bytes(), &reply) != nil && result.ExitCode == 0 {
		err = failure(workload.BadResult, "the call's reply is not one JSON document, or has a secret's value outside a string")
	}
	if err == nil && reply.Exception != nil {
		a.raised(reply.Exception)
		return
	}
	if err == nil {
		err = abnormalExit(result)
	}
	if err == nil {
		err = a.checkOutput(reply.Value, streams)
	}
	if err != nil {
		a.fail(receipts.Failed, err)
		return
	}
	if a.Value = reply.Value; a.Value != nil {
		recordResult(a.Receipt, a.Value)
	}
	a.Receipt.Conclude(receipts.Completed, "", time.Now())
}

func (a *attempt) limitReached(result isolation.Result, cause error) error {
	limits := a.plan.Limits
	switch {
	case errors.Is(cause, errOutputLimit):
		return failure(receipts.OutputLimit, "%w", cause).WithHint("raise --max-output, or write large output to a --mount")
	case result.Ending == isolation.TimedOut:
		return failure(result.Ending, "the guest passed its deadline of %s", limits.Timeout()).WithHint("raise --timeout")
	case result.Ending == isolation.OutOfMemory:
		return failure(result.Ending, "the guest ran out of its %s of memory", humanize.IBytes(uint64(limits.MemoryBytes))).WithHint("raise --memory")
	case result.Ending == isolation.ProcessLimit:
		return failure(result.Ending, "the guest failed after reaching its limit of %d processes and threads", limits.Pids).WithHint("raise --pids")
	}
	return nil
}

func (a *attempt) checkOutput(output []byte, streams *streams) error {
	contract := a.plan.call.Contract
	if contract == nil {
		return nil
	}
	if streams.isCommand {
		output = streams.stdout.Bytes()
	}
	if err := contract.CheckOutput(output); err != nil {
		return failure(workload.BadResult, "the output breaks the contract of %s: %w", contract.Ability().ID, err)
	}
	return nil
}

func abnormalExit(result isolation.Result) error {
	switch {
	case result.Ending != isolation.Exited:
		return failure(result.Ending, "the guest was ended by %s", clip(result.Detail))
	case result.ExitCode != 0:
		return failure(receipts.ExitStatus, "the guest exited with status %d", result.ExitCode)
	}
	return nil
}

// raised keeps the exception's message out of the receipt, as it often quotes the input.
func (a *attempt) raised(exception *workload.Exception) {
	switch exception.Kind {
	case workload.NoSuchSymbol, workload.BadInput, workload.BadResult:
	default:
		// The guest writes the kind, and must not choose among the broker's own reasons.
		exception.Kind = workload.Raised
	}
	a.fail(receipts.Failed, failure(exception.Kind, "the call failed with %s", clip(exception.Type)))
	a.Exception, a.Err.Message = exception, fmt.Sprintf("%s: %s", exception.Type, exception.Message)
	if exception.Kind == workload.NoSuchSymbol || exception.Kind == workload.BadInput {
		a.Err.Hint = a.registry.symbolsHint(a.Receipt.Locator)
	}
	if exception.Kind == workload.BadInput && (bytes.HasPrefix(a.plan.input, []byte(`"{`)) || bytes.HasPrefix(a.plan.input, []byte(`"[`))) {
		a.Err.Hint = "the input is a string that holds JSON: send that array or object itself"
	}
}

// clip bounds what a guest can put into the log.
func clip(text string) string { return fmt.Sprintf("%.120s", text) }
