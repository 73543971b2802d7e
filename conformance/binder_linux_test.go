package conformance_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/conformance"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/imagetest"
)

type flaw struct {
	name, check string
	spoil       func(*attempt)
}

func flaws() []flaw {
	var current atomic.Pointer[binder.Request]
	var memory sync.Map
	return []flaw{
		{"always failing", "bind.sample", func(a *attempt) { a.err = fault.New(fault.Unavailable, "not today") }},
		{"no binding and no error", "bind.sample", func(*attempt) {}},
		{"hanging", "bind.returns", func(*attempt) { select {} }},
		{"panicking", "bind.returns", func(*attempt) { panic("oops") }},
		{"flooding", "bind.bounded", after(func(a *attempt) { a.Evidence = []string{strings.Repeat("x", 17<<20)} })},
		{"a wrong identity", "binding.identity", after(func(a *attempt) { a.BinderID = "cap/pypi" })},
		{"another binder's artifact", "binding.identity", after(func(a *attempt) { a.ImmutableArtifact = "oci:busybox@" + a.Materials[0].Digest.String() })},
		{"no evidence", "binding.evidence", after(func(a *attempt) { a.Evidence = nil })},
		{"blank evidence", "binding.evidence", after(func(a *attempt) { a.Evidence = []string{" "} })},
		{"an unknown effect", "binding.valid", after(func(a *attempt) { a.Authority.Effects = append(a.Authority.Effects, "magic") })},
		{"a tag as the artifact", "artifact.pinned", after(func(a *attempt) { a.ImmutableArtifact = "toy:top@latest" })},
		{"a host path in the artifact", "artifact.pinned", after(func(a *attempt) { a.ImmutableArtifact = "toy:" + a.dir + "@" + a.Materials[0].Digest.String() })},
		{"a random digest", "artifact.stored", after(func(a *attempt) { a.setArtifact(digest.FromString(rand.Text())) })},
		{"a digest of the name, and not of the bytes", "artifact.stored", after(func(a *attempt) {
			d, _ := a.host.Put(strings.NewReader(a.req.Locator), "")
			a.setArtifact(d)
		})},
		{"an unlisted layer", "artifact.materials", after(func(a *attempt) { a.Materials = a.Materials[:1] })},
		{"an artifact that is not in the workload", "artifact.materials", after(func(a *attempt) { a.Workload.Layers = a.Workload.Layers[1:] })},
		{"a dropped opaque marker", "authority.opaque", after(func(a *attempt) { a.Authority.Effects = nil })},
		{"false completeness", "authority.complete", after(func(a *attempt) { a.Authority = authority.Authority{Complete: true} })},

		{"a random digest of stored bytes", "digest.stable", after(func(a *attempt) { a.setArtifact(a.put(imagetest.File("salt", rand.Text()))) })},
		{"a random digest that is remembered", "digest.stable", after(func(a *attempt) {
			salt, known := a.host.Recall("salt")
			if !known {
				salt = []byte(rand.Text())
				a.err = a.host.Remember("salt", salt)
			}
			a.support(imagetest.File("salt", string(salt)))
		})},
		{"the time in a layer", "digest.stable", after(func(a *attempt) { a.support(imagetest.File("built", time.Now().Format(time.RFC3339))) })},
		{"one digest for all", "digest.changes", after(func(a *attempt) { a.setArtifact(a.put(imagetest.File("toy/text", "spinning"))) })},
		{"a resolution that is never refreshed", "digest.changes", after(func(a *attempt) {
			first, _ := memory.LoadOrStore(a.req.Locator, a.Materials[0].Digest)
			a.setArtifact(first.(digest.Digest))
		})},
		{"a digest in the locator that is ignored", "digest.exact", func(a *attempt) {
			a.req.Locator, _, _ = strings.Cut(a.req.Locator, "@")
			a.bind()
		}},
		{"a digest that is ignored once there is a network", "digest.exact", func(a *attempt) {
			a.req.Locator, _, _ = strings.Cut(a.req.Locator, "@")
			if a.bind(); a.req.Offline {
				a.err = fault.New(fault.Offline, "it must ask its index")
			}
		}},
		{"pins that are ignored", "pins.moved", func(a *attempt) { a.req.Pins = nil; a.bind() }},
		{"pins that need the network", "pins.offline", func(a *attempt) {
			if a.bind(); a.req.Offline {
				a.err = fault.New(fault.Offline, "it must ask its index")
			}
		}},
		{"pins that work only where they were made", "pins.elsewhere", func(a *attempt) {
			if len(a.req.Pins) > 0 && !a.host.Has(a.req.Pins[0].Digest) {
				a.err = fault.New(fault.NotFound, "the pin is not stored")
				return
			}
			a.bind()
		}},
		{"a request kept in the binder", "bind.concurrent", func(a *attempt) {
			current.Store(new(a.req))
			a.host.Has(digest.FromString(""))
			a.req = *current.Load()
			a.bind()
		}},
		{"describing another artifact", "bind.describe", func(a *attempt) {
			if a.req.Describe {
				a.req.Locator = "toy:kite"
			}
			a.bind()
		}},

		{"a substitute for an unknown name", "errors.unknown", func(a *attempt) {
			if !a.bind() {
				a.err, a.req.Locator = nil, "toy:top"
				a.bind()
			}
		}},
		{"an untyped error", "errors.unknown", func(a *attempt) {
			if !a.bind() {
				a.err = errors.New("no")
			}
		}},
		{"a crash on a malformed locator", "errors.malformed", func(a *attempt) {
			if a.bind(); strings.Contains(a.req.Locator, "\x00") {
				panic("a NUL")
			}
		}},
		{"an error of the store that is dropped", "errors.store", func(a *attempt) { a.host = deaf{a.host}; a.bind() }},
		{"a context that is not the request's", "bind.cancel", after(func(a *attempt) { a.err = a.host.Unpack(context.Background(), a.Workload.Layers[0]) })},
		{"half a binding when cancelled", "bind.cancel", after(func(a *attempt) {
			if a.ctx.Err() != nil {
				a.Materials, a.Workload.Layers = a.Materials[:1], a.Workload.Layers[:1]
			}
		})},

		{"a command that is not there", "call.completes", after(func(a *attempt) { a.Workload.Entrypoint[0] = "/absent" })},
		{"a workload that runs something else", "call.output", after(func(a *attempt) { a.Workload.Entrypoint = []string{"/guest", "echo", "other"} })},
		{"a workload that runs something else with the right output", "call.artifact", after(func(a *attempt) { a.Workload.Entrypoint = []string{"/guest", "echo", "spinning"} })},
		{"a copy laid over the artifact", "call.artifact", after(func(a *attempt) {
			a.support(imagetest.File("toy/./text", "spinning"))
		})},
		{"another artifact for the real call", "call.receipt", func(a *attempt) {
			if _, again := memory.LoadOrStore("bound", true); again {
				a.req.Locator = "toy:kite"
			}
			a.bind()
		}},
		{"a substitute for an unknown symbol", "call.symbol", func(a *attempt) { a.req.Symbol = ""; a.bind() }},

		{"running the artifact in a helper", "bind.inert", after(func(a *attempt) { a.err = a.host.RunHelper(a.ctx, a.Workload, nil, io.Discard) })},
		{"running it by another command", "bind.inert", after(func(a *attempt) {
			helper := a.Workload
			helper.Entrypoint = []string{"/guest", "read", "/toy/../toy/text"}
			a.err = a.host.RunHelper(a.ctx, helper, nil, io.Discard)
		})},
		{"running it on the host", "bind.inert", after(func(a *attempt) { a.err = exec.Command("touch", filepath.Join(a.dir, "ran")).Run() })},
		{"a credential in the evidence", "bind.discreet", after(func(a *attempt) { a.Evidence = []string{"fetched with " + toyToken} })},
		{"a credential in a layer", "bind.discreet", after(func(a *attempt) { a.support(imagetest.File(".netrc", toyToken)) })},
		{"a credential in a compressed layer", "bind.discreet", after(func(a *attempt) {
			var packed bytes.Buffer
			packer := gzip.NewWriter(&packed)
			_, _ = packer.Write(imagetest.Tar(imagetest.File(".netrc", toyToken)))
			_ = packer.Close()
			d, _ := a.host.Put(&packed, "")
			a.supportLayer(d)
		})},
		{"a credential in an error", "bind.discreet", func(a *attempt) {
			if !a.bind() {
				a.err = fault.New(fault.NotFound, "GET /?token=%s: 404", toyToken)
			}
		}},
	}
}

// deaf hides the errors of the store.
type deaf struct{ binder.Host }

func (d deaf) Put(r io.Reader, want digest.Digest) (digest.Digest, error) {
	stored, _ := d.Host.Put(r, want)
	return stored, nil
}

// atOnce runs subtests that mostly wait, more of them than there are CPUs.
func atOnce[C any](t *testing.T, cases []C, name func(C) string, test func(*testing.T, C)) {
	var running sync.WaitGroup
	for _, c := range cases {
		running.Go(func() { t.Run(name(c), func(t *testing.T) { test(t, c) }) })
	}
	running.Wait()
}

func TestEachBrokenBinderFailsItsCheck(t *testing.T) {
	t.Parallel()
	atOnce(t, flaws(), func(f flaw) string { return f.name }, func(t *testing.T, f flaw) {
		dir, options := toyShop(t, f.check)
		if f.name == "hanging" {
			options.Timeout = 100 * time.Millisecond
		}
		fails(t, conformance.RunBinder(t.Context(), &toy{dir, f.spoil}, options), f.check)
	})
}

func TestTheSoundBinderPasses(t *testing.T) {
	t.Parallel()
	dir, options := toyShop(t)
	report := conformance.RunBinder(t.Context(), &toy{dir: dir}, options)
	if report.Test(t); !report.Complete {
		t.Error("the report is not complete")
	}
	for _, f := range flaws() {
		if got := report.Check(f.check).Status; got != conformance.Passed {
			t.Errorf("%s is %s, so its failure with %s shows nothing", f.check, got, f.name)
		}
	}
}

// optional is a toy with the interfaces that a binder may leave out.
type optional struct {
	*toy
	calls atomic.Int32
}

func (o *optional) Info() binder.Info {
	info := o.toy.Info()
	info.Substrate += strings.Repeat("s", int(o.calls.Add(1)))
	return info
}

func (*optional) Stamp(binder.Request) (binder.Stamp, error) {
	return binder.Stamp{Immutable: true}, nil
}

func (*optional) Mine(context.Context, *binder.Binding, binder.Host) ([]binder.Candidate, error) {
	return []binder.Candidate{{Symbol: "spin", Path: "spin", Kind: "function"}}, nil
}

func TestBrokenNamesStampsAndListsFail(t *testing.T) {
	t.Parallel()
	checks := []string{"info.names", "stamp.moved", "mine.symbols"}
	dir, options := toyShop(t, checks...)
	report := conformance.RunBinder(t.Context(), &optional{toy: &toy{dir: dir}}, options)
	for _, id := range checks {
		fails(t, report, id)
	}
}

// importer lists symbols by starting the artifact.
type importer struct{ *toy }

func (importer) Mine(ctx context.Context, b *binder.Binding, host binder.Host) ([]binder.Candidate, error) {
	return []binder.Candidate{{Path: "print", Kind: "function"}}, host.RunHelper(ctx, b.Workload, nil, io.Discard)
}

func TestRunningTheArtifactToListItsSymbolsFails(t *testing.T) {
	t.Parallel()
	dir, options := toyShop(t, "bind.inert")
	fails(t, conformance.RunBinder(t.Context(), importer{&toy{dir: dir}}, options), "bind.inert")
}

func TestABinderThatAlwaysFailsPassesNoCheckOfBehaviour(t *testing.T) {
	t.Parallel()
	dir, options := toyShop(t)
	report := conformance.RunBinder(t.Context(), &toy{dir, func(a *attempt) { a.err = fault.New(fault.NotFound, "no") }}, options)
	for _, c := range report.Checks {
		if c.Status == conformance.Passed && !slices.Contains([]string{"info.names", "bind.returns"}, c.ID) {
			t.Errorf("%s passed", c.ID)
		}
	}
}

func TestACheckWithNothingToWorkOnIsNeverAPass(t *testing.T) {
	t.Parallel()
	dir, _ := toyShop(t)
	options := conformance.BinderOptions{Locator: "toy:top", Only: []string{"bind.sample", "pins.moved", "digest.changes", "call.output"}}
	for partial, want := range map[bool]conformance.Status{false: conformance.NotRun, true: conformance.Untested} {
		options.Partial = partial
		report := conformance.RunBinder(t.Context(), &toy{dir: dir}, options)
		if report.Passed != partial || report.Complete || slices.ContainsFunc(options.Only[1:], func(id string) bool { return report.Check(id).Status != want }) {
			t.Errorf("with Partial %t:\n%s", partial, report.Text())
		}
		if text := report.Text(); strings.Contains(text, " passes ") || partial != strings.Contains(text, "pins.moved is untested: it needs --move") {
			t.Errorf("with Partial %t:\n%s", partial, text)
		}
	}
	options.Only = []string{"bind.sample"}
	if part := conformance.RunBinder(t.Context(), &toy{dir: dir}, options); !part.Passed || part.Complete || part.LeftOut == 0 || strings.Contains(part.Text(), " passes ") {
		t.Errorf("one check stands for the suite:\n%s", part.Text())
	}
	options.Only, options.Ran = []string{"bind.inert"}, func() bool { runtime.Goexit(); return false }
	if conformance.RunBinder(t.Context(), &toy{dir: dir}, options).Passed {
		t.Error("a check that was cut short passed")
	}
	options.Only = []string{"bind.sample", "bind.sampel"}
	if conformance.RunBinder(t.Context(), &toy{dir: dir}, options).Passed {
		t.Error("a misspelt check passed")
	}
}

func TestTrustedCompletenessIsWaivedAndNotPassed(t *testing.T) {
	t.Parallel()
	dir, options := toyShop(t, "authority")
	options.Trusted = true
	report := conformance.RunBinder(t.Context(), &toy{dir, after(func(a *attempt) { a.Authority = authority.Authority{Complete: true} })}, options)
	if !report.Passed || report.Check("authority.complete").Status != conformance.Waived {
		t.Error(report.Text())
	}
}
