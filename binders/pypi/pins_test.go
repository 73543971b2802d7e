package pypi_test

import (
	"bytes"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/wheeltest"
	"github.com/capbroker/capbroker/workload"
)

// pinned asks for a locator with these wheels, of which the first is the artifact.
func pinned(locator string, wheels ...wheeltest.Wheel) binder.Request {
	req := describing(locator)
	for _, w := range wheels {
		purl := "pkg:pypi/" + w.Name + "@" + w.Version + "?file_name=" + w.Filename()
		req.Pins = append(req.Pins, workload.Material{Role: workload.Dependency, PURL: purl, Digest: w.Digest()})
	}
	req.Pins[0].Role = workload.Artifact
	return req
}

func TestPinsHoldAfterTheIndexMoves(t *testing.T) {
	app, lib := fresh(t, "app", "1", "lib"), fresh(t, "lib", "1")
	app.Scripts, app.Yanked, lib.Yanked = map[string]string{"app": "app:main"}, true, true
	index := wheeltest.Serve(t, app, lib, fresh(t, "app", "2"), fresh(t, "lib", "2"))
	s := newSite(t, index.URL)
	req := pinned("pypi:app", app, lib)
	req.Describe, req.Offline = false, true
	s.refuses(t, req, fault.Offline, app.Filename())

	req.Offline = false
	first := s.bind(t, req)
	if !slices.Equal(first.Materials[:2], req.Pins) {
		t.Errorf("materials = %v", first.Materials)
	}
	asked := len(index.Requests())
	req.Pins = first.Materials
	if diff := cmp.Diff(first, s.bind(t, req)); diff != "" || len(index.Requests()) != asked {
		t.Errorf("binding again asked for %v, and differs by: %s", index.Requests()[asked:], diff)
	}
}

func TestPinsThatDoNotFit(t *testing.T) {
	app, lib, old, other := fresh(t, "app", "1", "lib>=2"), fresh(t, "lib", "2"), fresh(t, "lib", "1"), fresh(t, "other", "1")
	foreign, future := fresh(t, "lib", "3"), fresh(t, "lib", "4")
	foreign.Tag, future.RequiresPython = "py3-none-win32", ">=4"
	s := newSite(t, wheeltest.Serve(t, app, lib, old, other, foreign, future).URL)
	s.bind(t, pinned("pypi:app", app, lib))

	disguised := pinned("pypi:app", app, lib)
	disguised.Pins[1].Digest = s.bind(t, describing("pypi:other")).Materials[0].Digest
	renamed := pinned("pypi:app", app, lib)
	renamed.Pins[1].PURL = "pkg:pypi/lib@9?file_name=" + lib.Filename()
	for says, req := range map[string]binder.Request{
		"as the artifact of app":    pinned("pypi:app", other),
		"no wheel of app matches":   pinned("pypi:app>1", app, lib),
		"no wheel of lib is pinned": pinned("pypi:app", app),
		"app 1 -> lib>=2":           pinned("pypi:app", app, old),
		"win32":                     pinned("pypi:app", app, foreign),
		"needs Python >=4":          pinned("pypi:app", app, future),
		"nothing here needs it":     pinned("pypi:app", app, lib, other),
		"twice":                     pinned("pypi:app", app, lib, old),
		"not a wheel's package URL": renamed,
	} {
		s.refuses(t, req, fault.NotLocked, says)
	}
	s.refuses(t, disguised, fault.Integrity, "but the index gives")
	s.refuses(t, pinned("pypi:app", app, fresh(t, "lib", "2")), fault.Integrity, "but the index gives")
	s.refuses(t, pinned("pypi:app", app, fresh(t, "lib", "7")), fault.NotFound, "does not list it")
}

func TestPinCannotNameWhatCameFromElsewhere(t *testing.T) {
	s, impostor := newSite(t, wheeltest.Serve(t, fresh(t, "app", "1")).URL), fresh(t, "app", "1")
	if _, err := s.Host.Put(bytes.NewReader(impostor.Bytes()), ""); err != nil {
		t.Fatal(err)
	}
	s.refuses(t, pinned("pypi:app", impostor), fault.Integrity, "but the index gives")
}

func TestImmutableArtifactIsALocator(t *testing.T) {
	app := fresh(t, "app", "1", "lib")
	index := wheeltest.Serve(t, app, fresh(t, "app", "2"), fresh(t, "lib", "1"))
	s := newSite(t, index.URL)
	locator := "pypi:app==1@" + app.Digest().String()
	first := s.bind(t, describing(locator))
	s.refuses(t, describing("pypi:lib@"+app.Digest().String()), fault.NotFound, "that digest")

	index.Close()
	if diff := cmp.Diff(first, s.bind(t, describing(locator))); first.ImmutableArtifact != locator || diff != "" {
		t.Errorf("%s, then with the index stopped: %s", first.ImmutableArtifact, diff)
	}
	s.refuses(t, describing("pypi:app==1"), fault.Unavailable, "127.0.0.1")
}

func TestOfflineResolvesFromTheStore(t *testing.T) {
	index := wheeltest.Serve(t, fresh(t, "app", "1", "lib"), fresh(t, "app", "2"), fresh(t, "lib", "1"))
	s := newSite(t, index.URL)
	offline := binder.Request{Locator: "pypi:app", Describe: true, Offline: true}
	s.refuses(t, offline, fault.Offline, "no wheel of app is stored")
	s.bind(t, describing("pypi:app<2"))

	asked := len(index.Requests())
	if got := closureOf(s.bind(t, offline)); got != "1 lib==1" || len(index.Requests()) != asked {
		t.Errorf("closure = %s, after %v", got, index.Requests()[asked:])
	}
	newSite(t, wheeltest.Serve(t).URL).refuses(t, offline, fault.Offline, "no wheel of app is stored")
}

func TestLocalWheel(t *testing.T) {
	app := fresh(t, "app", "1rc1", `lib; extra == "more"`)
	path := app.Write(t)
	index := wheeltest.Serve(t, fresh(t, "lib", "1", "app"))
	s := newSite(t, index.URL)
	first := s.bind(t, describing("pypi:"+path))
	if len(index.Requests()) > 0 || closureOf(s.bind(t, describing("pypi:"+path+"[more]"))) != "1rc1 lib==1" {
		t.Errorf("requests = %v", index.Requests())
	}

	before, _ := s.binder.Stamp(describing("pypi:" + path))
	if err := os.WriteFile(path, []byte("rebuilt"), 0o600); err != nil {
		t.Fatal(err)
	}
	if after, err := s.binder.Stamp(describing("pypi:" + path)); err != nil || after == before {
		t.Errorf("the stamp stayed %v, %v", after, err)
	}
	s.refuses(t, describing("pypi:"+path), fault.Integrity, "malformed")
	for _, req := range []binder.Request{pinned("pypi:"+path, app), describing(first.ImmutableArtifact)} {
		if diff := cmp.Diff(first, s.bind(t, req)); diff != "" {
			t.Error(diff)
		}
	}
	s.refuses(t, pinned("pypi:"+path, fresh(t, "app", "1rc1")), fault.Integrity, "sha256:")
	s.refuses(t, describing("pypi:"+t.TempDir()+"/"+app.Filename()), fault.NotFound, "no file")
}

func TestStampFollowsTheIndexes(t *testing.T) {
	stamp := func(index string) binder.Stamp {
		stamp, err := newSite(t, index).binder.Stamp(describing("pypi:app"))
		if err != nil || stamp.Immutable {
			t.Errorf("Stamp = %v, %v", stamp, err)
		}
		return stamp
	}
	if one := stamp("http://127.0.0.1/a"); one == stamp("http://127.0.0.1/b") || one != stamp("http://me:token@127.0.0.1/a/") {
		t.Error("a stamp should change with the index, and not with its credentials")
	}
}
