package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/fault"
)

// mostReadingBytes bounds the bodies that are being read at once.
const mostReadingBytes = 16 * ops.MostRequestBytes

func (s *Server) operate(x *exchange, op *ops.Operation) error {
	work, err := s.admit(x, op)
	if err != nil {
		return err
	}
	if _, async := x.prefers("respond-async"); async && op.Runs {
		return s.submit(x, op, work)
	}
	response, err := func() (any, error) {
		defer s.working.Done()
		return work(x.request.Context())
	}()
	if response == nil {
		return err
	}
	if op.Runs {
		x.note(s.ended(resultOf(response))...)
	}
	return x.reply(statusOf(err), response)
}

// admit must be followed by the work and working.Done, unless it fails.
func (s *Server) admit(x *exchange, op *ops.Operation) (ops.Work, error) {
	size := x.request.ContentLength
	if size < 0 || size > ops.MostRequestBytes {
		size = ops.MostRequestBytes
	}
	defer s.reading.Add(-size)
	if s.reading.Add(size) > mostReadingBytes {
		return nil, fault.New(ops.Overloaded, "the server is reading too many large requests").WithHint("try again in a second")
	}
	body, err := io.ReadAll(io.LimitReader(x.request.Body, ops.MostRequestBytes+1))
	if len(body) > ops.MostRequestBytes {
		// Many clients read no answer until they have sent everything.
		_, _ = io.CopyN(io.Discard, x.request.Body, 4*ops.MostRequestBytes)
		return nil, ops.TooLarge()
	} else if err != nil {
		return nil, fault.New(fault.Usage, "cannot read the request: %w", err)
	}
	if body, err = withKey(body, op, x.request.Header.Values("Idempotency-Key")); err != nil {
		return nil, err
	}
	if err := s.begin(); err != nil {
		return nil, err
	}
	work, err := s.service.Admit(x.caller, op.Name, body)
	if err != nil {
		s.working.Done()
	}
	return work, err
}

// withKey puts the header's key in the request, whose other bytes must not change.
func withKey(body []byte, op *ops.Operation, keys []string) ([]byte, error) {
	if len(keys) == 0 || op.Annotations.Idempotent {
		return body, nil
	}
	key := keys[0]
	if bare, err := strconv.Unquote(key); err == nil && key[0] == '"' {
		key = bare // the header's draft standard quotes it
	}
	switch {
	case !op.Runs:
		return nil, fault.New(fault.Usage, "%s takes no Idempotency-Key", op.Name)
	case len(keys) > 1 || key == "" || !utf8.ValidString(key):
		return nil, fault.New(fault.Usage, "Idempotency-Key must be given once, as UTF-8 text that is not empty")
	}
	members, isObject := bytes.CutPrefix(bytes.TrimSpace(body), []byte("{"))
	if !isObject || bytes.HasPrefix(bytes.TrimSpace(members), []byte("}")) {
		return body, nil // it is refused for what it lacks
	}
	encoded, err := json.Marshal(key)
	return slices.Concat([]byte(`{"idempotencyKey":`), encoded, []byte(","), members), err
}

func resultOf(response any) *broker.Result {
	if intent, ok := response.(*broker.IntentResult); ok {
		return intent.Result
	}
	return response.(*broker.Result)
}

// ended counts a run, and gives what the log may say about it.
func (s *Server) ended(result *broker.Result) []any {
	s.metrics.run(result)
	pairs := []any{"state", result.State}
	if result.Receipt != nil {
		pairs = append(pairs, "receiptId", result.Receipt.ID)
	}
	if result.Error != nil {
		pairs = append(pairs, "code", result.Error.Code)
	}
	return pairs
}

func (s *Server) submit(x *exchange, op *ops.Operation, work ops.Work) error {
	ctx, cancel := context.WithCancel(s.life)
	c := s.calls.add(x.caller.Actor, op.Name, cancel)
	pending := s.calls.view(c)
	go func() {
		defer s.working.Done()
		defer cancel()
		response, _ := work(ctx)
		result := resultOf(response)
		s.config.Log.Info("call", append([]any{"callId", pending.ID, "actor", c.actor}, s.ended(result)...)...)
		encoded, err := encode(response)
		if err != nil {
			s.config.Log.Error("cannot hold a result", "callId", pending.ID, "error", err)
		}
		s.calls.finish(c, result, encoded)
	}()
	x.note("callId", pending.ID)
	x.Header().Set("Location", apiPath+"/calls/"+pending.ID)
	x.Header().Set("Preference-Applied", "respond-async")
	return x.reply(http.StatusAccepted, pending)
}
