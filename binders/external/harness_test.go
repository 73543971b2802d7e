package external_test

import (
	"bytes"
	"context"
	"io"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/external"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/capture"
	"github.com/capbroker/capbroker/internal/imagetest"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/workload"
)

// puppet is a binder that does what a test says.
type puppet func(ctx context.Context, req binder.Request, host binder.Host) (*binder.Binding, error)

func (puppet) Info() binder.Info {
	return binder.Info{ID: "test/toy", Substrate: "toy", Scheme: "toy", PURLTypes: []string{"plaything"}}
}

func (p puppet) Bind(ctx context.Context, req binder.Request, host binder.Host) (*binder.Binding, error) {
	return p(ctx, req, host)
}

// honest binds one layer, which holds the locator.
func honest(_ context.Context, req binder.Request, host binder.Host) (*binder.Binding, error) {
	d, err := host.Put(bytes.NewReader(imagetest.Tar(imagetest.File("locator", req.Locator))), "")
	return bindingOf(d), err
}

func bindingOf(layer digest.Digest) *binder.Binding {
	return &binder.Binding{
		ImmutableArtifact: "toy:x@" + layer.String(), Authority: authority.Unknown(""), Evidence: []string{"stored"},
		Materials: []workload.Material{{Role: workload.Artifact, PURL: "pkg:toy/x@1", Digest: layer}},
		Workload: workload.Workload{
			Kind: workload.Linux, Convention: workload.Command, Entrypoint: []string{"/x"},
			Layers: []workload.Layer{{Digest: layer, Format: workload.Tar}},
		},
	}
}

// inProcess launches a function in place of a program, so that the conversation is
// tested apart from the sandbox.
type inProcess struct {
	binder.Launcher
	speak  func(ctx context.Context, in io.Reader, out io.Writer)
	starts atomic.Int32
	last   binder.Process
}

func (l *inProcess) Launch(ctx context.Context, process binder.Process, in io.Reader, out io.Writer) (binder.Exit, error) {
	l.starts.Add(1)
	l.last = process
	l.speak(ctx, in, out)
	return binder.Exit{Ending: "exited", Redact: strings.NewReplacer("hunter2", "[secret:T]").Replace}, nil
}

func serving(b binder.MetabolicBinder) func(context.Context, io.Reader, io.Writer) {
	return func(ctx context.Context, in io.Reader, out io.Writer) { _ = binder.ServeStreams(ctx, b, in, out) }
}

// stage is a registry with one external binder.
type stage struct {
	*rig.Rig
	launcher *inProcess
	binder   *external.Binder
}

// newStage registers b with a program of these grants and this runtime.
func newStage(t *testing.T, home string, b binder.MetabolicBinder, program external.Program, others ...binder.MetabolicBinder) *stage {
	t.Helper()
	s := &stage{launcher: &inProcess{Launcher: rig.In(t, home).Launcher(), speak: serving(b)}}
	image, err := capture.Store(s.launcher, nil)
	if err != nil {
		t.Fatal(err)
	}
	program.Digest, program.Workload = digest.FromString("toy"), workload.Workload{Image: image, Entrypoint: []string{"toy"}}
	registration, err := external.Describe(t.Context(), s.launcher, program)
	if err != nil {
		t.Fatal(err)
	}
	s.binder = external.New(registration, external.Options{Launcher: s.launcher, Vet: func(req binder.Request) (string, error) { return s.Vet(req) }})
	s.Rig = rig.In(t, home, append(others, s.binder)...)
	return s
}

func plainStage(t *testing.T, b puppet) *stage {
	return newStage(t, rig.TempDir(t), b, external.Program{})
}

func (s *stage) bind(t *testing.T, req binder.Request) *binder.Binding {
	t.Helper()
	binding, err := s.Bind(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	return binding
}

var toy = binder.Request{Locator: "toy:x"}

// refused checks an error's code, and that its message or hint says something.
func refused(t *testing.T, err error, code fault.Code, says string) {
	t.Helper()
	if !fault.Is(err, code) || !strings.Contains(err.Error()+fault.From(err).Hint, says) {
		t.Errorf("got %#v, want %s and %q", err, code, says)
	}
}
