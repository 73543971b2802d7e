package broker_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/rig"
)

// spySite is a home with a shell script as its binder, and two brokers: one that
// changes the registrations, and one that stands for a running server.
type spySite struct {
	*testing.T
	operator, server *broker.Broker
	home, dir        string
	spec             broker.BinderSpec
}

func newSpySite(t *testing.T) *spySite {
	s := &spySite{T: t, home: rig.TempDir(t), dir: t.TempDir()}
	for _, b := range []**broker.Broker{&s.operator, &s.server} {
		var err error
		*b, err = broker.Open(broker.Config{Home: s.home, Isolation: "linux"})
		s.must(err)
		t.Cleanup(func() { _ = (*b).Close() })
	}
	script, err := os.ReadFile("testdata/spy_binder.sh")
	s.must(err)
	t.Setenv("AMBIENT", "inherited")
	t.Setenv("SPY_TOKEN", "hunter2")
	s.spec = broker.BinderSpec{
		Command: []string{s.write("spy.sh", script)}, Include: []string{s.write("notes", []byte("captured")), "/bin/cat"},
		Grants: authority.Grants{
			Mounts:  []authority.Mount{{Host: filepath.Dir(s.write("granted/file", []byte("read\n"))), Guest: "/granted"}},
			Env:     map[string]string{"SETTING": "given", "OUTSIDE": s.write("outside", nil)},
			Secrets: []authority.Secret{{Name: "TOKEN", Source: "env:SPY_TOKEN"}},
		},
	}
	return s
}

func (s *spySite) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *spySite) write(name string, content []byte) string {
	name = filepath.Join(s.dir, name)
	s.must(os.MkdirAll(filepath.Dir(name), 0o777))
	s.must(os.WriteFile(name, content, 0o644))
	return name
}

func (s *spySite) add() error {
	_, err := s.operator.AddBinder(s.Context(), s.spec)
	return err
}

func (s *spySite) failed(err error, code fault.Code, says string) {
	s.Helper()
	if !fault.Is(err, code) || !strings.Contains(err.Error(), says) {
		s.Errorf("got %#v, want %s and %q", err, code, says)
	}
}

func (s *spySite) asks(locator string, code fault.Code, says string) {
	s.Helper()
	_, err := s.server.Inspect(s.Context(), broker.Target{Locator: locator})
	s.failed(err, code, says)
}

func TestABinderHasOnlyItsGrantsAndItsCapturedFiles(t *testing.T) {
	s := newSpySite(t)
	s.asks("spy:x", fault.UnknownLocator, "")
	s.must(s.add())
	const sees = "version=1 granted=read outside= wrote= setting=given ambient= token=[secret:TOKEN] included=captured"
	s.asks("spy:x", fault.NotFound, sees)
	s.asks("spy:crash", fault.InvalidBinding, "status 3 and no answer: failed with [secret:TOKEN]")

	script, err := os.ReadFile(s.spec.Command[0])
	s.must(err)
	s.write("spy.sh", bytes.ReplaceAll(script, []byte("version=1"), []byte("version=2")))
	_, err = s.operator.CollectStore(t.Context(), 0)
	s.must(err)
	s.asks("spy:x", fault.NotFound, sees)

	// Once granted, the same file is seen.
	s.spec.Grants.Mounts = append(s.spec.Grants.Mounts, authority.Mount{Host: s.spec.Grants.Env["OUTSIDE"], Guest: s.spec.Grants.Env["OUTSIDE"]})
	s.must(s.add())
	s.asks("spy:x", fault.NotFound, "version=2 granted=read outside=visible")

	// The limit is cut only now, since describing must never be hurried.
	list := filepath.Join(s.home, "binders", "registered.json")
	saved, err := os.ReadFile(list)
	s.must(err)
	hurried := bytes.Replace(saved, []byte(`"timeoutMs": 300000`), []byte(`"timeoutMs": 50`), 1)
	s.must(os.WriteFile(list, hurried, 0o600))
	s.asks("spy:hang", fault.Unavailable, "did not answer within 50ms")
	s.must(os.WriteFile(list, saved, 0o600))

	granted := filepath.Join(s.dir, "granted")
	s.must(os.RemoveAll(granted))
	s.must(os.Symlink(t.TempDir(), granted))
	s.asks("spy:x", fault.PolicyDenied, "now leads to")

	_, err = s.operator.RemoveBinder("spy")
	s.must(err)
	s.asks("spy:x", fault.UnknownLocator, "")
	if left, _ := os.ReadDir(filepath.Join(s.home, "binders")); len(left) != 1 {
		t.Errorf("captured files are left: %v", left)
	}
}

func TestARegistrationIsHeldToTheFloorAndToItsOwnNames(t *testing.T) {
	s := newSpySite(t)
	s.spec.Grants.Mounts[0].Writable = true
	s.failed(s.add(), fault.Usage, "cannot write")
	s.spec.Grants.Mounts = []authority.Mount{{Host: s.home, Guest: "/home"}}
	s.failed(s.add(), fault.PolicyDenied, "cap's own keys")
	s.spec.Grants.Mounts = nil
	s.must(s.add())
	for says, env := range map[string]map[string]string{
		"cap/pypi, which has the name pypi":      {"NAME": "new", "SCHEME": "pypi"},
		"cap/wasm, which has the substrate wasm": {"NAME": "wasm", "SCHEME": "new"},
		"test/spy, which has the name spy":       {"NAME": "new"},
		"test/spy, which has that id":            {"SCHEME": "new"},
	} {
		s.spec.Grants.Env = env
		s.failed(s.add(), fault.Conflict, says)
	}
}

func TestADamagedListStopsOnlyRegisteredBinders(t *testing.T) {
	s := newSpySite(t)
	s.dir = s.home
	s.write("binders/registered.json", []byte("[{"))
	s.asks("spy:x", fault.Integrity, "registered.json")
	s.asks("wasm:"+filepath.Join(s.home, "absent.wasm"), fault.NotFound, "absent.wasm")
}
