package conformance_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/conformance"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/guesttest"
	"github.com/capbroker/capbroker/internal/imagetest"
	"github.com/capbroker/capbroker/workload"
)

const toyToken = "token-of-the-toy-binder"

// toy binds "toy:NAME" to a file of its folder, and to a command that prints it.
// It is sound, until it is given a flaw.
type toy struct {
	dir  string
	flaw func(*attempt)
}

// attempt is one bind. A flaw calls bind, or does not, and spoils what it likes.
type attempt struct {
	*toy
	ctx  context.Context
	req  binder.Request
	host binder.Host
	*binder.Binding
	err error
}

func (*toy) Info() binder.Info { return binder.Info{ID: "test/toy", Substrate: "toy", Scheme: "toy"} }

func (t *toy) Bind(ctx context.Context, req binder.Request, host binder.Host) (*binder.Binding, error) {
	a := &attempt{toy: t, ctx: ctx, req: req, host: host}
	if t.flaw == nil {
		a.bind()
	} else {
		t.flaw(a)
	}
	if a.err != nil {
		return nil, a.err
	}
	return a.Binding, nil
}

func (a *attempt) put(entries ...imagetest.Entry) digest.Digest {
	d, err := a.host.Put(bytes.NewReader(imagetest.Tar(entries...)), "")
	if err != nil {
		a.err = err
	}
	return d
}

func (a *attempt) artifact(name string) digest.Digest {
	if len(a.req.Pins) > 0 && a.host.Has(a.req.Pins[0].Digest) {
		return a.req.Pins[0].Digest
	}
	text, err := os.ReadFile(filepath.Join(a.dir, name+".txt"))
	if err != nil {
		a.err = fault.New(fault.NotFound, "there is no toy %.80q", name)
	}
	return a.put(imagetest.File("toy/text", string(text)))
}

func (a *attempt) bind() bool {
	name := strings.TrimPrefix(a.req.Locator, "toy:")
	if a.req.Symbol != "" && a.req.Symbol != "print" {
		a.err = fault.New(fault.NoSuchSymbol, "a toy can only print")
		return false
	}
	artifact := a.artifact(name)
	if a.err != nil {
		return false
	}
	program, _ := os.ReadFile(filepath.Join(a.dir, "guest"))
	guest := imagetest.File("guest", string(program))
	guest.Mode = 0o755
	a.Binding = &binder.Binding{
		Authority: authority.Unknown("a toy"), Evidence: []string{"it was read from its folder"},
		Materials: []workload.Material{{Role: workload.Artifact, PURL: "pkg:toy/" + name}},
		Workload: workload.Workload{
			Kind: workload.Linux, Convention: workload.Command, Entrypoint: []string{"/guest", "read", "/toy/text"},
			Layers: []workload.Layer{{Format: workload.Tar}},
		},
	}
	a.setArtifact(artifact)
	a.support(guest)
	return a.err == nil
}

func (a *attempt) setArtifact(d digest.Digest) {
	a.ImmutableArtifact = "toy:" + strings.TrimPrefix(a.Materials[0].PURL, "pkg:toy/") + "@" + d.String()
	a.Materials[0].Digest, a.Workload.Layers[0].Digest = d, d
}

func (a *attempt) support(file imagetest.Entry) { a.supportLayer(a.put(file)) }

func (a *attempt) supportLayer(d digest.Digest) {
	a.Materials = append(a.Materials, workload.Material{Role: workload.Support, PURL: "pkg:generic/toy-support@1", Digest: d})
	a.Workload.Layers = append(a.Workload.Layers, workload.Layer{Digest: d, Format: workload.Tar})
}

// after spoils a binding that was made.
func after(spoil func(*attempt)) func(*attempt) {
	return func(a *attempt) {
		if a.bind() {
			spoil(a)
		}
	}
}

// toyShop makes a folder of toys, and a sample of them.
func toyShop(t *testing.T, only ...string) (string, conformance.BinderOptions) {
	dir := imagetest.WriteDir(t, imagetest.File("guest", string(guesttest.Binary(t))), imagetest.File("top.txt", "spinning"), imagetest.File("kite.txt", "flying"))
	return dir, conformance.BinderOptions{
		Locator: "toy:top", Symbol: "print", Output: "spinning", Other: "toy:kite", Secrets: []string{toyToken}, Only: slices.Clone(only),
		Move: func() error { return os.WriteFile(filepath.Join(dir, "top.txt"), []byte("wobbling"), 0o644) },
		Ran:  func() bool { _, err := os.Stat(filepath.Join(dir, "ran")); return err == nil },
	}
}

// fails expects the report to fail, by the check that is meant to.
func fails(t *testing.T, report *conformance.Report, id string) {
	t.Helper()
	if report.Passed || report.Check(id).Status != conformance.Failed {
		t.Errorf("%s should fail:\n%s", id, report.Text())
	}
	if strings.Contains(report.Text(), toyToken) {
		t.Error("the report holds the credential")
	}
	t.Logf("%s: %s", id, report.Check(id).Detail)
}
