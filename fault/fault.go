package fault

import (
	"context"
	"errors"
	"fmt"
)

// Code classifies a failure. Programs match on it; messages may change.
type Code string

// The codes of failures that come before a guest starts.
const (
	Usage            Code = "usage"             // the request is malformed
	UnknownLocator   Code = "unknown_locator"   // no binder takes this locator
	NotFound         Code = "not_found"         // no such package, image, file or record
	NoSuchSymbol     Code = "no_such_symbol"    // no such function, export or command
	Unsupported      Code = "unsupported"       // it exists, but cannot run here
	Unavailable      Code = "unavailable"       // a server could not be reached, or failed
	Unauthorized     Code = "unauthorized"      // a server refused the credentials
	Offline          Code = "offline"           // the network is needed and was forbidden
	Integrity        Code = "integrity"         // bytes differ from their digest, or are malformed
	TooLarge         Code = "too_large"         // input is past a stated limit
	InvalidBinding   Code = "invalid_binding"   // a binder broke its contract
	InvalidPolicy    Code = "invalid_policy"    // the policy is malformed, so nothing is allowed
	NotLocked        Code = "not_locked"        // the lock does not allow this content
	ApprovalRequired Code = "approval_required" // nobody approved the call
	PolicyDenied     Code = "policy_denied"     // no approval can allow the call
	BadSignature     Code = "bad_signature"     // content has a signature that does not verify
	Conflict         Code = "conflict"          // the request contradicts an earlier one
	Incompatible     Code = "incompatible"      // one step's output cannot be the next one's input
	Backend          Code = "backend"           // no sandbox could be made
	Cancelled        Code = "cancelled"         // the caller gave up
	Internal         Code = "internal"          // anything unclassified
)

// Error is a failure as users see it. It must never hold a credential.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
	cause   error
}

// New formats an Error as fmt.Errorf does, %w included.
func New(code Code, format string, args ...any) *Error {
	cause := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: cause.Error(), cause: cause}
}

// WithHint returns a copy that says what to do next.
func (e *Error) WithHint(format string, args ...any) *Error {
	hinted := *e
	hinted.Hint = fmt.Sprintf(format, args...)
	return &hinted
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.cause }

// From describes any non-nil error: its whole message, with the code and hint
// of the outermost Error in its chain.
func From(err error) *Error {
	described := &Error{Code: Internal, Message: err.Error(), cause: err}
	if known, ok := errors.AsType[*Error](err); ok {
		described.Code, described.Hint = known.Code, known.Hint
	}
	if errors.Is(err, context.Canceled) {
		described.Code, described.Hint = Cancelled, ""
	}
	return described
}

// Is reports whether err is a failure with this code.
func Is(err error, code Code) bool {
	return err != nil && From(err).Code == code
}
