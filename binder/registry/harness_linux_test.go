package registry_test

import (
	"bytes"
	"context"
	"sync/atomic"
	"testing"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/errtest"
	"github.com/capbroker/capbroker/internal/guesttest"
	"github.com/capbroker/capbroker/internal/imagetest"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/receipts/ledger"
	"github.com/capbroker/capbroker/workload"
)

// guestBinder binds "guest:ANYTHING" to the test guest, plus a version file that a test can move.
type guestBinder struct {
	program []byte
	version atomic.Value
	// resolutions counts the binds that had no pins, and would have needed a server.
	resolutions atomic.Int32
	ignoresPins bool
	tamper      func(*binder.Binding)
}

func setUp(t *testing.T) (*rig.Rig, *guestBinder) {
	program := imagetest.File("guest", string(guesttest.Binary(t)))
	program.Mode = 0o755
	b := &guestBinder{program: imagetest.Tar(program)}
	b.version.Store("1")
	return rig.New(t, b), b
}

func (*guestBinder) Info() binder.Info {
	return binder.Info{ID: "test/guest", Substrate: "test", Scheme: "guest", PURLTypes: []string{"guest"}}
}

func (*guestBinder) Stamp(binder.Request) (binder.Stamp, error) { return binder.Stamp{}, nil }

func (b *guestBinder) Bind(_ context.Context, req binder.Request, host binder.Host) (*binder.Binding, error) {
	version := b.version.Load().(string)
	switch {
	case len(req.Pins) > 0 && !b.ignoresPins:
		version = req.Pins[0].PURL[len("pkg:guest/version@"):]
	case req.Offline:
		return nil, fault.New(fault.Offline, "not stored")
	default:
		b.resolutions.Add(1)
	}
	program, err := host.Put(bytes.NewReader(b.program), "")
	if err != nil {
		return nil, err
	}
	artifact, err := host.Put(bytes.NewReader(imagetest.Tar(imagetest.File("version", version))), "")
	binding := &binder.Binding{
		ImmutableArtifact: "guest:version@" + artifact.String(), Authority: authority.Unknown("native code"), Evidence: []string{"built by the test"},
		Materials: []workload.Material{
			{Role: workload.Artifact, PURL: "pkg:guest/version@" + version, Digest: artifact},
			{Role: workload.Runtime, PURL: "pkg:guest/program", Digest: program},
		},
		Workload: workload.Workload{
			Kind: workload.Linux, Convention: workload.Command, Entrypoint: []string{"/guest"}, DefaultArgs: []string{"read", "/version"},
			Layers: []workload.Layer{{Digest: program, Format: workload.Tar}, {Digest: artifact, Format: workload.Tar}},
		},
	}
	if req.Symbol != "" {
		// The symbol is the reply to give, or "echo" for the input.
		binding.Workload.Convention, binding.Workload.Symbol = workload.Call, "f"
		binding.Workload.DefaultArgs = []string{"reply", req.Symbol}
		if req.Symbol == "echo" {
			binding.Workload.DefaultArgs = []string{"reply"}
		}
	}
	if b.tamper != nil {
		b.tamper(binding)
	}
	return binding, err
}

func logged(t *testing.T, r *rig.Rig) (all []*receipts.Receipt) {
	t.Helper()
	log, err := r.Ledger()
	must(t, err)
	for entry, err := range log.List(ledger.Query{}) {
		must(t, err)
		all = append(all, entry.Receipt)
	}
	return all
}

func ended(t *testing.T, result rig.Result, state receipts.State, reason receipts.Reason) {
	t.Helper()
	if r := result.Receipt; r.State != state || r.Reason != reason || string(result.Err.Code) != string(reason) {
		t.Errorf("got %s (%s): %v; want %s (%s)", r.State, r.Reason, result.Err, state, reason)
	}
}

var must = errtest.Check

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
