package external

import (
	"bytes"
	"context"
	"encoding/json"
	"io"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/binderwire"
	"github.com/capbroker/capbroker/workload"
)

// reply is the broker's answer to a call that succeeded.
type reply struct {
	result any
	bytes  binderwire.Bytes
}

// serve answers one of the binder's calls.
func (s *session) serve(ctx context.Context, call binderwire.Message, body io.Reader) (reply, error) {
	switch {
	case s.host == nil:
		return reply{}, fault.New(fault.Unsupported, "a binder makes no call while it describes itself")
	case call.Method != binderwire.Put && call.Size > binderwire.MostLineBytes:
		return reply{}, fault.New(fault.TooLarge, "only put takes over %d MiB", binderwire.MostLineBytes>>20)
	}
	switch call.Method {
	case binderwire.Put:
		return with(call, func(blob binderwire.Blob) (reply, error) { return s.put(blob.Digest, body) })
	case binderwire.Has:
		return with(call, func(blob binderwire.Blob) (reply, error) { return reply{result: s.owns(blob.Digest)}, nil })
	case binderwire.Get:
		return with(call, s.get)
	case binderwire.Remember:
		return with(call, func(memo binderwire.Memo) (reply, error) { return s.remember(memo, body) })
	case binderwire.Recall:
		return with(call, s.recall)
	case binderwire.Bind:
		return with(call, func(req binder.Request) (reply, error) {
			binding, err := s.bindRuntime(ctx, req.Locator)
			return reply{result: binding}, err
		})
	case binderwire.Run:
		return with(call, func(helper workload.Workload) (reply, error) { return s.run(ctx, helper, body) })
	case binderwire.Attest:
		return with(call, s.attest)
	}
	return reply{}, fault.New(fault.Unsupported, "the broker has no method %.80q", call.Method)
}

func with[P any](call binderwire.Message, work func(P) (reply, error)) (reply, error) {
	var params P
	if call.Params != nil {
		if err := binderwire.Strict(call.Params, &params); err != nil {
			return reply{}, fault.New(fault.Usage, "the parameters of %s: %w", call.Method, err)
		}
	}
	return work(params)
}

func (s *session) ownedKey(d digest.Digest) string { return s.namespace + "put " + d.String() }

// owns is true only of content whose bytes this registration has shown. To know
// a digest, even from a pin, is not enough: a project's lock can name any.
func (s *session) owns(d digest.Digest) bool {
	_, shown := s.host.Recall(s.ownedKey(d))
	return shown && s.host.Has(d)
}

func (s *session) put(want digest.Digest, body io.Reader) (reply, error) {
	d, err := s.host.Put(body, want)
	if err == nil {
		err = s.host.Remember(s.ownedKey(d), nil)
	}
	return reply{result: binderwire.Blob{Digest: d}}, err
}

func (s *session) get(blob binderwire.Blob) (reply, error) {
	if !s.owns(blob.Digest) {
		return reply{}, fault.New(fault.NotFound, "this binder has not stored %.80s", blob.Digest)
	}
	file, err := s.host.Open(blob.Digest)
	if err != nil {
		return reply{}, err
	}
	info, err := file.Stat()
	if err != nil {
		_ = file.Close()
		return reply{}, err
	}
	return reply{true, binderwire.Bytes{Size: info.Size(), From: file}}, nil
}

func (s *session) memoKey(memo binderwire.Memo) string { return s.namespace + "memo " + memo.Key }

func (s *session) remember(memo binderwire.Memo, body io.Reader) (reply, error) {
	value, err := io.ReadAll(body)
	if err != nil {
		return reply{}, err
	}
	return reply{result: true}, s.host.Remember(s.memoKey(memo), value)
}

func (s *session) recall(memo binderwire.Memo) (reply, error) {
	value, ok := s.host.Recall(s.memoKey(memo))
	if !ok {
		return reply{}, fault.New(fault.NotFound, "nothing is remembered as %.80q", memo.Key)
	}
	return reply{true, binderwire.Of(value)}, nil
}

func (s *session) run(ctx context.Context, helper workload.Workload, body io.Reader) (reply, error) {
	if err := s.checkWorkload(helper, true); err != nil {
		return reply{}, fault.New(fault.Usage, "a helper cannot run: %w", err)
	}
	if helper.Convention != workload.Command || helper.Kind == workload.Linux && len(helper.Entrypoint) == 0 {
		return reply{}, fault.New(fault.Usage, "a helper is a command with an entrypoint")
	}
	// A read of a guest's stdin may outlast the guest, so it cannot be the conversation's.
	stdin, err := io.ReadAll(body)
	if err != nil {
		return reply{}, err
	}
	var stdout bounded
	err = s.host.RunHelper(ctx, helper, bytes.NewReader(stdin), &stdout)
	if len(stdout) > binderwire.MostLineBytes {
		err = fault.New(fault.TooLarge, "a helper wrote over %d MiB", binderwire.MostLineBytes>>20)
	}
	return reply{true, binderwire.Of(stdout)}, err
}

// bounded takes no more once it is past the limit.
type bounded []byte

func (b *bounded) Write(p []byte) (int, error) {
	if len(*b) > binderwire.MostLineBytes {
		return 0, io.ErrShortWrite
	}
	*b = append(*b, p...)
	return len(p), nil
}

func (s *session) attest(attested binderwire.Attested) (reply, error) {
	encoded, err := json.Marshal(attested.Attestations)
	if err != nil {
		return reply{}, err
	}
	return reply{result: true}, s.options.Launcher.Remember(s.attestedKey(attested.Digest), encoded)
}
