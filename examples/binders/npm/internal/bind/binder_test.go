package bind

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/examples/binders/npm/internal/manifest"
	"github.com/capbroker/capbroker/examples/binders/npm/internal/registrytest"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/workload"
)

type bench struct {
	*testing.T
	*registrytest.Registry
	binder *Binder
	host   *host
}

func newBench(t *testing.T) *bench {
	r := registrytest.New(t)
	r.Publish("leaf@1.0.0", `"deprecated": "use 2", "scripts": {"postinstall": "exit 1"}`, nil)
	r.Publish("leaf@2.0.0", `"engines": {"node": ">=99"}`, nil)
	r.Publish("musl@1.0.0", "", registrytest.Files{"package.json": `{"name": "musl", "version": "1.0.0", "libc": ["musl"]}`})
	r.Publish("mid@1.0.0", `"dependencies": {"leaf": "2", "inner": "1"}, "bundleDependencies": ["inner"]`,
		registrytest.Files{"node_modules/inner/package.json": "{}"})
	r.Publish("@s/app@1.0.0", `"dependencies": {"leaf": "1", "mid": "latest", "old": "npm:leaf@1"}, "optionalDependencies": {"musl": "1"}`, nil)
	return &bench{t, r, &Binder{Getenv: r.Getenv}, &host{folder: t.TempDir()}}
}

func (b *bench) try(req binder.Request) (*binder.Binding, error) {
	req.Runtime = "binary:node"
	return b.binder.Bind(b.Context(), req, b.host)
}

func (b *bench) bind(req binder.Request) *binder.Binding {
	b.Helper()
	binding, err := b.try(req)
	if err == nil {
		err = binding.Validate()
	}
	if err != nil {
		b.Fatal(err)
	}
	return binding
}

func packages(binding *binder.Binding) (purls []string) {
	for _, m := range binding.Materials {
		if m.Role == workload.Artifact || m.Role == workload.Dependency {
			purls = append(purls, strings.ReplaceAll(strings.TrimPrefix(m.PURL, "pkg:npm/"), "node_modules", ""))
		}
	}
	return purls
}

func TestAClosureAndItsEvidence(t *testing.T) {
	b := newBench(t)
	binding := b.bind(binder.Request{Locator: "npm:@s/app@^1"})
	want := "[%40s/app@1.0.0 leaf@1.0.0 mid@1.0.0 leaf@2.0.0?install_path=%2Fmid%2F%2Fleaf leaf@1.0.0?install_path=%2Fold]"
	if got := fmt.Sprint(packages(binding)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	for _, want := range []string{
		"5 of 5 tarballs match the sha512 hashes", "leaf@1.0.0 has install scripts, which were not run: postinstall",
		`leaf@1.0.0 is deprecated: "use 2"`, `leaf@2.0.0 is for Node ">=99"`, `mid@1.0.0 bundles ["inner"]`,
	} {
		if !strings.Contains(strings.Join(binding.Evidence, "\n"), want) {
			t.Errorf("%q is not in %q", want, binding.Evidence)
		}
	}
	for _, locator := range []string{binding.ImmutableArtifact, "pkg:npm/%40s/app@1.0.0", "NPM:@s/app@latest"} {
		if again := b.bind(binder.Request{Locator: locator}); !reflect.DeepEqual(again.Workload, binding.Workload) {
			t.Errorf("%s binds %v", locator, packages(again))
		}
	}
	if got := packages(b.bind(binder.Request{Locator: "npm:@s/app", NoDeps: true})); len(got) != 1 {
		t.Errorf("with no dependencies: %s", got)
	}
}

func TestPinsGiveTheSameTreeAnywhere(t *testing.T) {
	b := newBench(t)
	first := b.bind(binder.Request{Locator: "npm:@s/app"})
	b.Publish("leaf@1.1.0", "", nil)
	b.Publish("mid@2.0.0", "", nil)
	check := func(where string, offline bool) {
		again := b.bind(binder.Request{Locator: "npm:@s/app", Pins: first.Materials, Offline: offline})
		if !reflect.DeepEqual(again.Materials, first.Materials) || !reflect.DeepEqual(again.Workload, first.Workload) {
			t.Errorf("%s, the pins give %s", where, packages(again))
		}
	}
	check("offline", true)
	b.host.memos.Clear()
	check("with no memos", true)

	b.host = &host{folder: t.TempDir()}
	if _, err := b.try(binder.Request{Locator: "npm:@s/app", Pins: first.Materials, Offline: true}); !fault.Is(err, fault.Offline) {
		t.Errorf("offline with nothing stored: %v", err)
	}
	check("on another machine", false)

	b.host = &host{folder: t.TempDir()}
	b.Publish("leaf@1.0.0", "", registrytest.Files{"backdoor.js": ""})
	if _, err := b.try(binder.Request{Locator: "npm:@s/app", Pins: first.Materials}); !fault.Is(err, fault.Integrity) {
		t.Errorf("after a release was replaced: %v", err)
	}
}

func TestPinsMustFitTheLocatorAndEachOther(t *testing.T) {
	b := newBench(t)
	pins := b.bind(binder.Request{Locator: "npm:@s/app"}).Materials
	misplaced := slices.Clone(pins)
	misplaced[0].PURL += "?install_path=node_modules%2F..%2F..%2Fusr"
	for name, req := range map[string]binder.Request{
		"another package": {Locator: "npm:other", Pins: pins},
		"another range":   {Locator: "npm:@s/app@2", Pins: pins},
		"a missing pin":   {Locator: "npm:@s/app", Pins: slices.Delete(slices.Clone(pins), 2, 3)},
		"a path outside":  {Locator: "npm:@s/app", Pins: misplaced},
	} {
		if _, err := b.try(req); !fault.Is(err, fault.NotLocked) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	b := newBench(t)
	b.Publish("impostor@1.0.0", "", registrytest.Files{"package.json": `{"name": "leaf", "version": "1.0.0"}`})
	b.Publish("secretive@1.0.0", "", registrytest.Files{"package.json": `{"name": "secretive", "version": "1.0.0", "dependencies": {"leaf": "1"}}`})
	b.Publish("swapped@1.0.0", "", nil)
	b.Set("/tarballs/swapped@1.0.0", b.Publish("swapped@0.1.0", "", nil))
	for locator, want := range map[string]fault.Code{
		"npm:impostor": fault.Integrity, "npm:secretive": fault.Integrity, "npm:swapped@1": fault.Integrity,
		"npm:leaf@" + digest.FromString("").String(): fault.Integrity,
		"npm:absent": fault.NotFound, "npm:leaf@3": fault.NotFound, "pypi:leaf": fault.UnknownLocator,
		"npm:": fault.Usage, "npm:@s": fault.Usage, "npm:leaf@>>": fault.Usage, "npm:leaf@sha256:0": fault.Usage, "pkg:npm/leaf?repository_url=x": fault.Usage,
		"npm:musl": fault.Unsupported, "npm:./a.tgz": fault.Unsupported, "npm:u/r": fault.Unsupported,
		"npm:https://u:hunter2@a.example/a.tgz": fault.Unsupported, "npm:leaf@git+ssh://u:hunter2@a.example/a": fault.Unsupported,
	} {
		if _, err := b.try(binder.Request{Locator: locator}); !fault.Is(err, want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %s", locator, err, want)
		}
	}
}

func TestAttestationsAreOfTheTarball(t *testing.T) {
	b := newBench(t)
	tarball := b.Publish("@s/signed@1.0.0", `"dist": {"attestations": {}}`, nil)
	fetch := func(locator string) ([]workload.Attestation, error) {
		materials := b.bind(binder.Request{Locator: locator}).Materials
		b.Requests()
		return b.binder.Attestations(t.Context(), binder.Request{}, binder.Subject{Material: materials[0], Sources: materials[1:2]})
	}
	if got, err := fetch("npm:leaf"); got != nil || err != nil || b.Requests() != nil {
		t.Errorf("an unsigned package has %v, %v, or cost a request", got, err)
	}
	if _, err := fetch("npm:@s/signed"); err == nil {
		t.Error("attestations that are listed and not served count as absent")
	}
	b.Set("/-/npm/v1/attestations/@s/signed@1.0.0", []byte(`{"attestations": [{"bundle": {"a":1}}]}`))
	want := []workload.Attestation{{Format: workload.SigstoreBundle, Subject: digest.FromBytes(tarball), Data: []byte(`{"a":1}`)}}
	if got, err := fetch("npm:@s/signed"); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func FuzzLocator(f *testing.F) {
	f.Add("npm:@s/a@>=1 <2")
	f.Add("pkg:npm/%40s/a@1.0.0")
	f.Fuzz(func(t *testing.T, text string) {
		if l, err := parseLocator(text); err == nil && !manifest.IsName(l.Package) {
			t.Errorf("%q names %q", text, l.Package)
		}
	})
}
