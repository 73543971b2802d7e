package binder

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/binderwire"
	"github.com/capbroker/capbroker/workload"
)

// ProtocolVersion is that of the protocol between the broker and a binder in
// another process. docs/binders.md specifies it.
const ProtocolVersion = binderwire.Version

// Description is how a binder in another process introduces itself.
type Description struct {
	Protocol int `json:"protocol"`
	Info
	// Mines says that it lists symbols, and Attests that it reports signatures.
	Mines   bool `json:"mines,omitempty"`
	Attests bool `json:"attests,omitempty"`
}

// Serve is the whole main function of a binder that `cap binders add` can register.
// It answers one request on the standard streams. What b prints goes to stderr.
func Serve(b MetabolicBinder) {
	out := os.Stdout
	os.Stdout = os.Stderr
	if err := ServeStreams(context.Background(), b, os.Stdin, out); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\nThis program is a binder: register it with `cap binders add`.\n", b.Info().ID, err)
		os.Exit(1)
	}
}

// ServeStreams answers one request. A failure of b is an answer, so an error means
// that the conversation itself broke.
func ServeStreams(ctx context.Context, b MetabolicBinder, in io.Reader, out io.Writer) error {
	host := &remoteHost{conn: binderwire.New(in, out)}
	request, err := host.conn.Receive()
	if err != nil {
		return fmt.Errorf("read the request: %w", err)
	}
	result, err := dispatch(ctx, b, request, host)
	host.turn.Lock()
	defer host.turn.Unlock()
	return host.conn.Answer(result, binderwire.Bytes{}, err)
}

func dispatch(ctx context.Context, b MetabolicBinder, request binderwire.Message, host *remoteHost) (any, error) {
	miner, mines := b.(Miner)
	attester, attests := b.(Attester)
	switch {
	case request.Protocol != ProtocolVersion:
		return nil, fault.New(fault.Unsupported, "this binder speaks protocol %d, not %d", ProtocolVersion, request.Protocol)
	case request.Method == binderwire.Describe:
		return Description{ProtocolVersion, b.Info(), mines, attests}, nil
	case request.Method == binderwire.Bind:
		var req Request
		if err := json.Unmarshal(request.Params, &req); err != nil {
			return nil, fault.New(fault.Usage, "cannot read the request: %w", err)
		}
		binding, err := b.Bind(ctx, req, host)
		if err == nil && binding != nil && attests && !req.Offline {
			reportAttestations(ctx, attester, req, binding, host)
		}
		return binding, err
	case request.Method == binderwire.Mine && mines:
		binding := new(Binding)
		if err := json.Unmarshal(request.Params, binding); err != nil {
			return nil, fault.New(fault.Usage, "cannot read the binding: %w", err)
		}
		candidates, err := miner.Mine(ctx, binding, host)
		return append([]Candidate{}, candidates...), err
	}
	return nil, fault.New(fault.Unsupported, "this binder has no method %.80q", request.Method)
}

// reportAttestations leaves out what it could not look up, which the broker then
// counts as unavailable. Pinned content that was already stored needs no server.
func reportAttestations(ctx context.Context, attester Attester, req Request, binding *Binding, host *remoteHost) {
	release := func(m workload.Material) string {
		nameAndVersion, _, _ := strings.Cut(m.PURL, "?")
		return nameAndVersion
	}
	sources := map[string][]workload.Material{}
	for _, m := range binding.Materials {
		if m.Role == workload.Source {
			sources[release(m)] = append(sources[release(m)], m)
		}
	}
	var group errgroup.Group
	group.SetLimit(16)
	for _, m := range binding.Materials {
		_, fetched := host.stored.Load(m.Digest)
		if m.Role != workload.Artifact && m.Role != workload.Dependency || len(req.Pins) > 0 && !req.Refresh && !fetched {
			continue
		}
		group.Go(func() error {
			found, err := attester.Attestations(ctx, req, Subject{m, sources[release(m)]})
			if err != nil {
				return err
			}
			return host.call(binderwire.Attest, binderwire.Attested{Digest: m.Digest, Attestations: found}, binderwire.Bytes{}, nil, nil)
		})
	}
	if err := group.Wait(); err != nil {
		fmt.Fprintln(os.Stderr, "attestations:", err)
	}
}
