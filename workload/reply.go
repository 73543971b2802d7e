package workload

import "encoding/json"

// Reply is the one JSON document that a Call writes: a value or an exception.
// A guest that ends without one, as sys.exit does, is judged by its exit status.
type Reply struct {
	Value     json.RawMessage `json:"value,omitempty"`
	Exception *Exception      `json:"exception,omitempty"`
}

// Exception is why a Call gave no value.
type Exception struct {
	Kind    ExceptionKind `json:"kind"`
	Type    string        `json:"type"`
	Message string        `json:"message"`
	// Frames are the artifact's own, outermost first, as "file:line in name".
	Frames []string `json:"frames,omitempty"`
}

// ExceptionKind says at which step a Call failed.
type ExceptionKind string

// The kinds of exception.
const (
	Raised       ExceptionKind = "exception"      // the artifact's code raised or trapped
	NoSuchSymbol ExceptionKind = "no_such_symbol" // the symbol is absent or not callable
	BadInput     ExceptionKind = "bad_input"      // the input does not fit the signature
	BadResult    ExceptionKind = "bad_result"     // the result has no JSON form
)
