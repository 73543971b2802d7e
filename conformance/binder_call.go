package conformance

import (
	"bytes"
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/capture"
	"github.com/capbroker/capbroker/receipts/ledger"
	"github.com/capbroker/capbroker/workload"
)

// callRules run the sample, through a registry's one path.
func (s *binderSuite) callRules() []rule {
	return []rule{
		{"call.completes", "The sample call completes.",
			"See that the workload holds all that its command needs, and that the sample has the input that it takes.", s.checkCompletes},
		{"call.output", "The sample call gives the expected output.",
			"Pass the arguments and the input through, and the result back, unchanged.", s.checkOutput},
		{"call.receipt", "The call leaves one receipt, of the artifact and the authority that were bound.",
			"Give the same binding each time, whoever asks.", s.checkReceipt},
		{"call.artifact", "The artifact is what runs: without it, the call does not give its result.",
			"Run the artifact's own files, and lay no copy over them. Choose a sample that uses them.", s.checkArtifactRuns},
		{"call.symbol", "A symbol that does not exist is an error, and never a substitute.",
			"Return no_such_symbol from bind, or reply with an exception of that kind.", s.checkSymbol},
	}
}

// completed gives the check up unless the sample call completed.
func (s *binderSuite) completed(v *verdict) called {
	if s.sample(v); s.called().err != nil {
		v.settle(NotRun, "the sample call did not complete")
	}
	return s.called()
}

func (s *binderSuite) checkCompletes(v *verdict) {
	s.sample(v)
	c := s.called()
	if fault.Is(c.err, fault.Backend) || s.ctx.Err() != nil {
		v.needs("no sandbox", c.err)
	}
	if c.err != nil {
		v.settle(Failed, "%s", explain(c.err))
	}
}

func (s *binderSuite) checkOutput(v *verdict) {
	c := s.completed(v)
	if s.Output == "" {
		s.lacks(v, "Output", "--expect")
	}
	want := strings.TrimSpace(s.Output)
	right := c.output == want
	if got := decoded(c.Value); c.Value != nil && !right {
		right = got == want || json.Valid([]byte(want)) && reflect.DeepEqual(got, decoded([]byte(want)))
	}
	v.require(right, "it gave %.300q, and not %.300q", c.output, want)
}

// decoded keeps the digits of numbers, which floats would round.
func decoded(document []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // nil matches nothing but null
	return value
}

func (s *binderSuite) checkReceipt(v *verdict) {
	c, first := s.completed(v), s.sample(v)
	m, _ := s.main()
	log, err := m.Ledger()
	v.needs("the log", err)
	count := 0
	for entry, err := range log.List(ledger.Query{}) {
		v.needs("the log", err)
		if entry.Receipt.RunID == c.Receipt.RunID {
			count++
		}
	}
	v.require(count == 1, "the log has %d receipts of the call", count)
	r := c.Receipt
	v.require(r.BinderID == s.subject.Info().ID, "the receipt is of the binder %s", r.BinderID)
	v.require(r.ImmutableArtifact == first.ImmutableArtifact && slices.Equal(r.Materials, first.Materials), "the receipt is of %s, or other materials than were bound", r.ImmutableArtifact)
	v.require(!first.Authority.IsOpaque() || r.Authority.IsOpaque() && r.Approval != nil, "the artifact is opaque, and the receipt does not say so")
}

// replay is a binder that has one answer.
type replay struct{ binding []byte }

const replayed = "conformance-replay"

func (replay) Info() binder.Info {
	return binder.Info{ID: "cap/" + replayed, Substrate: replayed, Scheme: replayed}
}

func (r replay) Bind(context.Context, binder.Request, binder.Host) (b *binder.Binding, err error) {
	err = json.Unmarshal(r.binding, &b)
	return b, err
}

// replaying gives the main home, and a request that binds to b there.
func (s *binderSuite) replaying(b *binder.Binding) (func() (*machine, error), binder.Request) {
	return func() (*machine, error) {
		m, _ := s.main()
		return s.homes.open(m.dir, replay{[]byte(encoded(b))})
	}, binder.Request{Locator: replayed + ":sample"}
}

func (s *binderSuite) checkArtifactRuns(v *verdict) {
	whole, first := s.completed(v), s.sample(v)
	if first.Workload.Kind != workload.Linux {
		v.settle(Passed, "the workload is one module, which is the artifact")
	}
	m, _ := s.main()
	hollow, err := withoutArtifact(first.Binding, m.store)
	v.needs("an empty artifact", err)
	c := s.call(s.replaying(hollow))
	if c.Outcome == nil || fault.Is(c.err, fault.Backend) {
		v.needs("the call without the artifact was not tried", c.err)
	}
	if c.err != nil {
		return
	}
	v.require(c.output != whole.output, "with the artifact emptied, the call still gives %.200q", c.output)
	if again := s.call(s.main, s.request()); again.output != whole.output {
		v.settle(NotRun, "the sample's output changes from call to call, so another output shows nothing")
	}
}

// withoutArtifact puts an empty image or layer in the artifact's place.
func withoutArtifact(b *binder.Binding, content capture.Content) (*binder.Binding, error) {
	hollow, artifact := *b, artifactOf(b)
	var empty digest.Digest
	var err error
	if b.Workload.Image == artifact {
		empty, err = capture.Store(content, nil, capture.Files{})
		hollow.Workload.Image = empty
	} else {
		empty, err = content.Put(capture.Files{}.Tar(), "")
	}
	hollow.ImmutableArtifact = strings.TrimSuffix(b.ImmutableArtifact, artifact.String()) + empty.String()
	hollow.Materials, hollow.Workload.Layers = slices.Clone(b.Materials), slices.Clone(b.Workload.Layers)
	for i, m := range hollow.Materials {
		if m.Digest == artifact {
			hollow.Materials[i].Digest = empty
		}
	}
	for i, layer := range hollow.Workload.Layers {
		if layer.Digest == artifact {
			hollow.Workload.Layers[i] = workload.Layer{Digest: empty, Format: workload.Tar}
		}
	}
	return &hollow, err
}

func (s *binderSuite) checkSymbol(v *verdict) {
	if s.completed(v); s.Symbol == "" && s.sample(v).Workload.Convention != workload.Call {
		v.settle(NotApplicable, "the sample is a command, with no symbol")
	}
	req := s.with(func(req *binder.Request) { req.Symbol += "absent" })
	c := s.call(s.main, req)
	v.require(c.err != nil, "a call of %q completed", req.Symbol)
	v.require(fault.Is(c.err, fault.NoSuchSymbol) || fault.Is(c.err, fault.Usage), "a call of %q gave the code %s: %v", req.Symbol, fault.From(c.err).Code, c.err)
}
