package registry_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/workload"
)

func TestBadBindingsAreRefused(t *testing.T) {
	invented := digest.FromString("never stored")
	r, b := setUp(t)
	for complaint, tamper := range map[string]func(*binder.Binding){
		"must carry custom:external.opaque-effects": func(b *binder.Binding) { b.Authority.Effects = nil },
		"is not pinned by its digest":               func(b *binder.Binding) { b.ImmutableArtifact = "guest:version:latest" },
		"is not pinned":                             func(b *binder.Binding) { b.ImmutableArtifact = "guest:version@" + invented.String() },
		"does not run the artifact":                 func(b *binder.Binding) { b.Workload.Layers = b.Workload.Layers[:1] },
		"not among the materials":                   func(b *binder.Binding) { b.Materials = b.Materials[:1] },
		"exactly one must be":                       func(b *binder.Binding) { b.Materials[1].Role = workload.Artifact },
		"evidence is missing":                       func(b *binder.Binding) { b.Evidence = nil },
		"is not an effect":                          func(b *binder.Binding) { b.Authority.Effects = append(b.Authority.Effects, "Custom:x") },
		"unknown workload kind":                     func(b *binder.Binding) { b.Workload.Kind = "" },
		"needs a clean prefix": func(b *binder.Binding) {
			b.Workload.Layers[1].Format, b.Workload.Layers[1].Prefix = workload.Wheel, "/../x"
		},
		"did not store it": func(b *binder.Binding) { b.Materials[1].Digest, b.Workload.Layers[0].Digest = invented, invented },
	} {
		b.tamper = tamper
		if _, err := r.Try(t.Context(), rig.Call("guest:x")); !fault.Is(err, fault.InvalidBinding) || !strings.Contains(err.Error(), complaint) {
			t.Errorf("want %q, got %v", complaint, err)
		}
	}
	equal(t, "receipts", len(logged(t, r)), 0)
}

func TestUnprovenCompletenessIsOpaque(t *testing.T) {
	r, b := setUp(t)
	b.tamper = func(b *binder.Binding) { b.Authority = authority.Authority{Complete: true} }
	call := rig.Call("guest:x")
	call.Approver = nil
	result := r.Attempt(t, call)
	ended(t, result, receipts.Rejected, "approval_required")
	equal(t, "complete", result.Receipt.Authority.Complete, false)
	equal(t, "effect", result.Receipt.Authority.Effects[0], authority.Opaque)
}

func TestLocators(t *testing.T) {
	r, _ := setUp(t)
	for typed, recorded := range map[string]string{
		"GUEST:X": "guest:X", "pkg:Guest/x@1": "pkg:Guest/x@1", "guest:https://me:pw@host/a@b?token=t#pin": "guest:https://host/a@b#pin",
	} {
		equal(t, typed, r.Complete(t, rig.Call(typed)).Receipt.Locator, recorded)
	}
	for _, locator := range []string{"", "x", "guest:", "other:x", "pkg:other/x"} {
		if _, err := r.Try(t.Context(), rig.Call(locator)); !fault.Is(err, fault.UnknownLocator) {
			t.Errorf("%q: %v", locator, err)
		}
	}
}

func TestResolutionIsKeptForAWhile(t *testing.T) {
	r, b := setUp(t)
	synctest.Test(t, func(t *testing.T) {
		version := func(target registry.Target) string {
			t.Helper()
			target.Locator = "guest:x"
			binding, err := r.Bind(t.Context(), target)
			must(t, err)
			return strings.TrimPrefix(binding.Materials[0].PURL, "pkg:guest/version@") + " at " + binding.CreatedAt.Format("15:04")
		}
		equal(t, "first", version(registry.Target{Describe: true}), "1 at 00:00")
		b.version.Store("2")
		time.Sleep(registry.ResolutionLifetime - time.Minute)
		equal(t, "after the name moved", version(registry.Target{}), "1 at 00:00")
		equal(t, "another symbol", version(registry.Target{Symbol: "echo"}), "1 at 00:00")
		time.Sleep(time.Minute)
		equal(t, "offline, however old", version(registry.Target{Offline: true}), "1 at 00:00")
		equal(t, "resolutions", b.resolutions.Load(), 1)
		equal(t, "once expired", version(registry.Target{}), "2 at 00:10")
		b.version.Store("3")
		equal(t, "refreshed", version(registry.Target{Refresh: true}), "3 at 00:10")
	})
}

func TestCollectedContentIsBoundAgainToTheSameDigest(t *testing.T) {
	r, b := setUp(t)
	first := r.Complete(t, rig.Call("guest:x"))
	listing, err := r.Store.List()
	must(t, err)
	// This budget keeps the cached binding, and not the program.
	_, err = r.Store.GC(t.Context(), listing.Bytes/8)
	must(t, err)
	equal(t, "the program is stored", r.Store.Has(first.Receipt.Materials[1].Digest), false)
	b.resolutions.Store(0)
	equal(t, "binding", r.Complete(t, rig.Call("guest:x")).Receipt.BindingDigest, first.Receipt.BindingDigest)
}

func TestPinsAreEnforcedByTheRegistry(t *testing.T) {
	r, b := setUp(t)
	call := rig.Call("guest:x")
	call.Locked = true
	_, err := r.Try(t.Context(), call)
	equal(t, "locked with no pins", fault.Is(err, fault.NotLocked), true)

	call.Pins = r.Complete(t, rig.Call("guest:x")).Receipt.Materials
	b.version.Store("2")
	call.Refresh = true
	equal(t, "a pin beats --refresh", r.Complete(t, call).Stdout, "1")

	call.Pins[1].Digest = digest.FromString("another machine's runtime")
	_, err = r.Try(t.Context(), call)
	equal(t, "another runtime, locked", fault.Is(err, fault.NotLocked), true)
	call.Locked = false
	evidence := r.Complete(t, call).Receipt.Evidence
	equal(t, "another runtime, not locked", strings.Contains(evidence[len(evidence)-1], "except for the runtime"), true)

	b.ignoresPins = true
	_, err = r.Try(t.Context(), call)
	equal(t, "a binder that ignores its pins", fault.Is(err, fault.NotLocked), true)
}
