package httpapi

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/rawjson"
)

// The failures that only HTTP has.
const (
	codeUnauthenticated fault.Code = "unauthenticated"
	codeDraining        fault.Code = "draining"
	codeMethod          fault.Code = "method_not_allowed"
)

func statusOf(err error) int {
	if err == nil {
		return http.StatusOK
	}
	switch code := fault.From(err).Code; code {
	case codeUnauthenticated:
		return http.StatusUnauthorized
	case codeDraining:
		return http.StatusServiceUnavailable
	case codeMethod:
		return http.StatusMethodNotAllowed
	default:
		return ops.StatusOf(code).HTTP
	}
}

// failure is the body of an error. A run's document has the same field.
type failure struct {
	Error *fault.Error `json:"error"`
}

// exchange is one request and its response.
type exchange struct {
	http.ResponseWriter
	request *http.Request
	// body is how a handler must read the request's.
	body   *body
	secret string
	caller ops.Caller
	status int
	noted  []any
}

// note adds to the request's line in the log.
func (x *exchange) note(pairs ...any) { x.noted = append(x.noted, pairs...) }

func (x *exchange) WriteHeader(status int) {
	x.status = status
	x.ResponseWriter.WriteHeader(status)
}

// Write gives up on a peer that does not read. The clock runs only from a write
// to its flush, so a call or a stream may take any time.
func (x *exchange) Write(p []byte) (int, error) {
	x.status = cmp.Or(x.status, http.StatusOK)
	_ = http.NewResponseController(x.ResponseWriter).SetWriteDeadline(time.Now().Add(transferTimeout))
	return x.ResponseWriter.Write(p)
}

// Flush loses no error: one that failed also ends the request's context.
func (x *exchange) Flush() {
	controller := http.NewResponseController(x.ResponseWriter)
	if controller.Flush() == nil {
		_ = controller.SetWriteDeadline(time.Time{})
	}
}

func encode(document any) ([]byte, error) {
	encoded, err := rawjson.Encode(document)
	return append(encoded, '\n'), err
}

func (x *exchange) reply(status int, document any) error {
	body, err := encode(document)
	if err != nil {
		return err
	}
	switch status {
	case http.StatusUnauthorized:
		x.Header().Set("WWW-Authenticate", `Bearer realm="cap"`)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		x.Header().Set("Retry-After", "1")
	}
	x.Header().Set("Content-Type", "application/json")
	x.Header().Set("Content-Length", strconv.Itoa(len(body)))
	x.WriteHeader(status)
	_, _ = x.Write(body) // the peer has gone
	return nil
}

func (x *exchange) fail(err error) {
	x.note("code", fault.From(err).Code)
	if x.status == 0 {
		_ = x.reply(statusOf(err), failure{fault.From(err)})
	}
}

// prefers finds a preference of RFC 7240.
func (x *exchange) prefers(name string) (value string, found bool) {
	for preference := range strings.SplitSeq(strings.Join(x.request.Header.Values("Prefer"), ","), ",") {
		preference, _, _ = strings.Cut(preference, ";")
		if key, value, _ := strings.Cut(preference, "="); strings.EqualFold(strings.TrimSpace(key), name) {
			return strings.Trim(value, `" `), true
		}
	}
	return "", false
}
