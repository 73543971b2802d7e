package external_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/external"
	"github.com/capbroker/capbroker/binders/oci"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/imagetest"
	"github.com/capbroker/capbroker/internal/policy"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/workload"
)

func TestWhatABinderCannotClaim(t *testing.T) {
	others := digest.FromString("another's")
	var change func(*binder.Binding)
	s := plainStage(t, func(ctx context.Context, req binder.Request, host binder.Host) (*binder.Binding, error) {
		b, err := honest(ctx, req, host)
		change(b)
		return b, err
	})
	if _, err := s.Store.Put(strings.NewReader("another's"), others); err != nil {
		t.Fatal(err)
	}
	also := func(role workload.Role, purl string) func(*binder.Binding) {
		return func(b *binder.Binding) {
			b.Materials = append(b.Materials, workload.Material{Role: role, PURL: purl, Digest: others})
		}
	}
	for says, claim := range map[string]func(*binder.Binding){
		"answered as \"cap/pypi\"": func(b *binder.Binding) { b.BinderID = "cap/pypi" },
		"not a locator of its own": func(b *binder.Binding) { b.ImmutableArtifact = "pypi:requests@" + b.Materials[0].Digest.String() },
		"pkg:pypi/requests":        func(b *binder.Binding) { b.Materials[0].PURL = "pkg:pypi/requests@1" },
		"pkg:generic/cpython":      also(workload.Runtime, "pkg:generic/cpython@3"),
		"pkg:generic/cap-binder":   also(workload.Support, "pkg:generic/cap-binder/other/one@1"),
		"Cap%2Dbinder":             also(workload.Support, "pkg:generic/Cap%2Dbinder/other/one@1"),
		"over 2000 layers":         func(b *binder.Binding) { b.Workload.Layers = slices.Repeat(b.Workload.Layers, 2001) },
		"over 1000 effects": func(b *binder.Binding) {
			for i := range 1000 {
				b.Authority.Effects = append(b.Authority.Effects, authority.Effect(fmt.Sprint("custom:toy.e", i)))
			}
		},
		"over 4 MiB": func(b *binder.Binding) { b.Evidence = []string{strings.Repeat("<", 1<<20)} },
		"\"builtin\"": func(b *binder.Binding) {
			b.Workload = workload.Workload{Kind: workload.Builtin, Convention: workload.Call, Module: b.Materials[0].Digest}
		},
		"did not store it":    func(b *binder.Binding) { *b = *bindingOf(others) },
		"the image":           func(b *binder.Binding) { b.Workload.Image = b.Materials[0].Digest },
		"evidence is missing": func(b *binder.Binding) { b.Evidence = nil },
		"value of a secret":   func(b *binder.Binding) { b.Evidence = []string{"logged in with hunter2"} },
	} {
		change = claim
		_, err := s.Bind(t.Context(), toy)
		refused(t, err, fault.InvalidBinding, says)
	}
	change = also(workload.Dependency, "pkg:plaything/y@1")
	b := s.bind(t, toy)
	if last := b.Materials[len(b.Materials)-1]; last.Digest != s.binder.Digest() || !strings.Contains(last.PURL, "test/toy") {
		t.Errorf("the binding does not name its binder: %v", b.Materials)
	}
}

func TestABinderSeesOnlyItsOwnContentAndMemos(t *testing.T) {
	home, content := rig.TempDir(t), digest.FromString("private")
	var seen string
	look := puppet(func(ctx context.Context, req binder.Request, host binder.Host) (*binder.Binding, error) {
		file, err := host.Open(content)
		if err == nil {
			defer file.Close()
		}
		memo, _ := host.Recall("key")
		seen = fmt.Sprintf("%t %t %s", host.Has(content), !errors.Is(err, fs.ErrNotExist), memo)
		if req.Symbol == "store" {
			_, err = host.Put(strings.NewReader("private"), content)
			return nil, errors.Join(err, host.Remember("key", []byte("mine")))
		}
		return honest(ctx, req, host)
	})
	first, second := newStage(t, home, look, external.Program{}), newStage(t, home, look, external.Program{TimeoutMillis: 1})
	_, _ = first.Bind(t.Context(), binder.Request{Locator: "toy:x", Symbol: "store"})
	if first.bind(t, toy); seen != "true true mine" {
		t.Errorf("its own: %s", seen)
	}
	_, _ = second.Bind(t.Context(), binder.Request{Locator: "toy:x", Pins: bindingOf(content).Materials})
	if _, leaked := first.Store.Recall("key"); seen != "false false " || leaked {
		t.Errorf("another's, even when pinned: %s; in the broker's memos: %t", seen, leaked)
	}
}

func TestAHelperHoldsOnlyTheBindersOwnContent(t *testing.T) {
	var layer digest.Digest
	s := plainStage(t, func(ctx context.Context, _ binder.Request, host binder.Host) (*binder.Binding, error) {
		return nil, host.RunHelper(ctx, bindingOf(layer).Workload, nil, io.Discard)
	})
	layer, err := s.Store.Put(strings.NewReader("another's"), "")
	if err != nil {
		t.Fatal(err)
	}
	_, err = s.Bind(t.Context(), toy)
	refused(t, err, fault.Usage, "did not store it")
}

func TestPutIsRehashed(t *testing.T) {
	s := plainStage(t, func(_ context.Context, _ binder.Request, host binder.Host) (*binder.Binding, error) {
		d, err := host.Put(strings.NewReader("these bytes"), digest.FromString("those bytes"))
		return bindingOf(d), err
	})
	_, err := s.Bind(t.Context(), toy)
	refused(t, err, fault.Integrity, digest.FromString("these bytes").String())
}

func setPolicy(t *testing.T, s *stage, rules string) {
	if err := os.WriteFile(filepath.Join(s.Home, policy.FileName), []byte(policy.Default+rules), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestCompleteAuthorityNeedsARuleThatNamesTheDigest(t *testing.T) {
	s := plainStage(t, func(ctx context.Context, req binder.Request, host binder.Host) (*binder.Binding, error) {
		b, err := honest(ctx, req, host)
		b.Authority = authority.Authority{Complete: true}
		return b, err
	})
	trust := `permit (principal, action == Action::"trust", resource == Binder::"%s");`
	for _, c := range []struct {
		rules    string
		believed bool
	}{
		{"", false},
		{fmt.Sprintf(trust, s.binder.Digest()), true},
		{"permit (principal, action, resource);", false},
		{fmt.Sprintf(trust, digest.FromString("other")), false},
	} {
		setPolicy(t, s, c.rules)
		if got := s.bind(t, toy).Authority; got.IsOpaque() == c.believed {
			t.Errorf("under %q: %+v", c.rules, got)
		}
	}
}

func TestOtherActorsNeedARuleForABinderWithCredentials(t *testing.T) {
	bot := binder.Request{Locator: "toy:x", Actor: "bot"}
	plainStage(t, honest).bind(t, bot)
	s := newStage(t, rig.TempDir(t), puppet(honest), external.Program{Grants: authority.Grants{Secrets: []authority.Secret{{Name: "T", Source: "env:T"}}}})
	setPolicy(t, s, `permit (principal, action == Action::"bind", resource);`)
	_, err := s.Bind(t.Context(), bot)
	refused(t, err, fault.PolicyDenied, "a rule that names it")
	setPolicy(t, s, `permit (principal, action == Action::"bind", resource) when { resource.scheme == "toy" };`)
	s.bind(t, bot)
}

func TestARuleAboutAWheelDoesNotCoverItsNamesake(t *testing.T) {
	s := plainStage(t, honest)
	for name, denied := range map[string]bool{"x": true, "toy:x": false} {
		setPolicy(t, s, `forbid (principal, action == Action::"run", resource is Package) unless { resource.name == "`+name+`" };`)
		plan, err := s.Rehearse(t.Context(), rig.Call("toy:x"))
		if err != nil || (plan.Policy.Err() != nil) != denied {
			t.Errorf("allowing only %s: %v, %v", name, plan.Policy, err)
		}
	}
}

func TestAnImageRuntimeIsTheOperatorsPinnedAndUnderPolicy(t *testing.T) {
	registry := imagetest.NewRegistry(t)
	push := func(text string) string {
		return "oci:" + registry.Push(t, "base:1", imagetest.Image(ocispec.ImageConfig{}, imagetest.Layer(imagetest.File("version", text))))
	}
	role := workload.Runtime
	s := newStage(t, rig.TempDir(t), puppet(func(ctx context.Context, req binder.Request, host binder.Host) (*binder.Binding, error) {
		base, err := host.Bind(ctx, binder.Request{Locator: req.Runtime + req.Symbol})
		if err != nil {
			return nil, err
		}
		b, err := honest(ctx, req, host)
		base.Materials[0].Role = role
		if role != workload.Runtime {
			base.Materials[0].PURL = "pkg:generic/shim"
		}
		b.Workload.Image, b.Materials = base.Workload.Image, append(b.Materials, base.Materials...)
		return b, err
	}), external.Program{Runtime: push("one")}, oci.New(oci.Options{}))
	first := s.bind(t, toy)
	push("two")
	if again := s.bind(t, binder.Request{Locator: "toy:x", Pins: first.Materials[:2], Refresh: true}); !slices.Equal(again.Materials, first.Materials) {
		t.Errorf("the pinned runtime moved: %v", again.Materials)
	}
	_, err := s.Bind(t.Context(), binder.Request{Locator: "toy:x", Actor: "bot"})
	refused(t, err, fault.PolicyDenied, "base") // although the binding is cached
	_, err = s.Bind(t.Context(), binder.Request{Locator: "toy:x", Symbol: "-private"})
	refused(t, err, fault.Usage, "may bind only the runtime")
	role = workload.Support
	_, err = s.Bind(t.Context(), binder.Request{Locator: "toy:y"})
	refused(t, err, fault.InvalidBinding, "in the role of runtime")
}

func TestTrustDoesNotCoverARuntimeThatTheCallerChose(t *testing.T) {
	registry := imagetest.NewRegistry(t)
	push := func(name string) string {
		return "oci:" + registry.Push(t, name+":1", imagetest.Image(ocispec.ImageConfig{}, imagetest.Layer(imagetest.File("name", name))))
	}
	s := newStage(t, rig.TempDir(t), puppet(func(ctx context.Context, req binder.Request, host binder.Host) (*binder.Binding, error) {
		base, err := host.Bind(ctx, binder.Request{Locator: req.Runtime})
		if err != nil {
			return nil, err
		}
		b, err := honest(ctx, req, host)
		base.Materials[0].Role = workload.Runtime
		b.Authority, b.Workload.Image, b.Materials = authority.Authority{Complete: true}, base.Workload.Image, append(b.Materials, base.Materials...)
		return b, err
	}), external.Program{Runtime: push("registered")}, oci.New(oci.Options{}))
	setPolicy(t, s, fmt.Sprintf(`permit (principal, action == Action::"trust", resource == Binder::%q);`, s.binder.Digest()))
	if got := s.bind(t, toy).Authority; got.IsOpaque() {
		t.Errorf("on its own runtime: %+v", got)
	}
	if got := s.bind(t, binder.Request{Locator: "toy:x", Runtime: push("chosen")}).Authority; !got.IsOpaque() {
		t.Errorf("on the caller's: %+v", got)
	}
}
