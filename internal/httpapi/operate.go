package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/fault"
)

func (s *Server) operate(x *exchange, op *ops.Operation) error {
	work, err := s.admit(x, op)
	if err != nil {
		return err
	}
	if _, async := x.prefers("respond-async"); async && op.Runs {
		return s.submit(x, op, work)
	}
	response, err := func() (any, error) {
		defer s.end()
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

// admit must be followed by the work and end, unless it fails.
func (s *Server) admit(x *exchange, op *ops.Operation) (ops.Work, error) {
	defer x.body.release() // from here on, the queue counts it
	body, err := x.body.readAll(ops.MostRequestBytes)
	if err != nil {
		return nil, err
	}
	if body, err = withKey(body, op, x.request.Header.Values("Idempotency-Key")); err != nil {
		return nil, err
	}
	if err := s.begin(op.Runs); err != nil {
		return nil, err
	}
	work, err := s.service.Admit(x.caller, op.Name, body)
	if err != nil {
		s.end()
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
		defer s.end()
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
