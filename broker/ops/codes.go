package ops

import (
	"net/http"

	"github.com/capbroker/capbroker/fault"
)

// The failures that only a served call can meet.
const (
	Forbidden        fault.Code = "forbidden"         // the caller's role or name may not do this
	Overloaded       fault.Code = "overloaded"        // the queue is full, and nothing was done
	UnknownOperation fault.Code = "unknown_operation" // the table has no such name
)

// The error codes of JSON-RPC that an operation can cause.
const (
	rpcNoMethod  = -32601
	rpcBadParams = -32602
	rpcInternal  = -32603
	rpcFailed    = -32000
	rpcDenied    = -32001
	rpcOverload  = -32002
)

// Status is how each protocol spells a failure.
type Status struct{ HTTP, JSONRPC int }

// StatusOf maps the code of a failure. A guest's own failure, such as its exit
// status, is not one of the protocol: its HTTP status is 200.
func StatusOf(code fault.Code) Status {
	const clientClosedRequest = 499
	switch code {
	case fault.Usage, fault.UnknownLocator:
		return Status{http.StatusBadRequest, rpcBadParams}
	case fault.TooLarge:
		return Status{http.StatusRequestEntityTooLarge, rpcBadParams}
	case UnknownOperation:
		return Status{http.StatusNotFound, rpcNoMethod}
	case fault.NotFound, fault.NoSuchSymbol:
		return Status{http.StatusNotFound, rpcFailed}
	case Forbidden, fault.PolicyDenied, fault.ApprovalRequired, fault.NotLocked, fault.BadSignature:
		return Status{http.StatusForbidden, rpcDenied}
	case fault.Conflict:
		return Status{http.StatusConflict, rpcFailed}
	case fault.Unsupported, fault.Offline:
		return Status{http.StatusUnprocessableEntity, rpcFailed}
	case Overloaded:
		return Status{http.StatusTooManyRequests, rpcOverload}
	case fault.Cancelled:
		return Status{clientClosedRequest, rpcFailed}
	case fault.Unavailable, fault.Unauthorized, fault.Integrity:
		return Status{http.StatusBadGateway, rpcFailed}
	case fault.Internal, fault.Backend, fault.InvalidBinding, fault.InvalidPolicy:
		return Status{http.StatusInternalServerError, rpcInternal}
	}
	return Status{http.StatusOK, rpcFailed}
}
