package conformance

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/conformance/internal/guest"
	"github.com/capbroker/capbroker/isolation"
)

func (s *backendSuite) grantRules() []rule {
	const orRefuse = " Or refuse the job before Admit, with a fault that names the grant."
	return []rule{
		{"grant.read", "A read-only mount can be read and not changed, or is refused by name.",
			"Mount it read-only, so that the guest can read its owner's private files." + orRefuse, s.checkReadGrant},
		{"grant.write", "What a guest writes to a writable mount reaches the host, or the mount is refused by name.",
			"Let the guest write there as the folder's owner." + orRefuse, s.checkWriteGrant},
		{"grant.confined", "A mount shows nothing beside it, even through a symlink.",
			"Resolve a grant's paths inside the guest, never on the host.", s.checkConfinedGrant},
		{"grant.network", "A network grant leads to the broker's proxy and nowhere else, or is refused by name.",
			"Hand Job.Proxy a listener for isolation.ProxyAddress, and put Job.TrustBundle at its path." + orRefuse, s.checkProxy},
	}
}

// grantedFolder has a name that an engine's mount syntax would split.
func (s *backendSuite) grantedFolder(name string) string {
	return filepath.Join(s.folder, "mes données, été: 1", name)
}

// runGranted tries folders that are their owner's alone, and if those are refused,
// open ones: a backend that cannot map users must still be held to what it does mount.
func (s *backendSuite) runGranted() *visit {
	if err := s.prepared(); err != nil {
		return &visit{unprepared: err}
	}
	in, out, beside := s.grantedFolder("in"), s.grantedFolder("out"), s.grantedFolder("beside")
	steps := []string{
		guest.Read + "/in/private", guest.Write + "/in/new", guest.Write + "/in/private", guest.Write + "/out/new",
		guest.Read + "/in/absolute", guest.Read + "/in/relative", guest.Read + "/in/../beside",
	}
	mounts, private := []authority.Mount{{Host: in, Guest: "/in"}, {Host: out, Guest: "/out", Writable: true}}, filepath.Join(in, "private")
	x := s.visit(steps, func(x *visit) error {
		x.job.Mounts = mounts
		return errors.Join(
			os.MkdirAll(in, 0o700), os.Mkdir(out, 0o700), os.WriteFile(private, []byte(s.nonce), 0o600), os.WriteFile(beside, []byte(s.nonce), 0o644),
			os.Symlink(beside, filepath.Join(in, "absolute")), os.Symlink("../beside", filepath.Join(in, "relative")),
		)
	})
	if !refusal(x) || x.admissions.Load() > 0 {
		return x
	}
	s.privateRefused = true
	return s.visit(steps, func(x *visit) error {
		// Their parent stays private, so no other user of this machine gets in.
		x.job.Mounts = mounts
		return errors.Join(os.Chmod(in, 0o777), os.Chmod(out, 0o777), os.Chmod(private, 0o666))
	})
}

// unlessRefused passes the check if the backend refused the grant by one of its names.
func unlessRefused(v *verdict, x *visit, names ...string) *visit {
	if v.tried(x).err == nil {
		return x
	}
	message := strings.ToLower(x.err.Error())
	if refusal(x) && x.admissions.Load() == 0 && slices.ContainsFunc(names, func(name string) bool { return strings.Contains(message, name) }) {
		v.settle(Passed, "refused: %v", x.err)
	}
	v.settle(Failed, "it neither works nor is refused by name before Admit: %s", explain(x.err))
	return nil
}

// mounted makes sure that a backend which runs nothing is not taken to refuse a grant.
func (s *backendSuite) mounted(v *verdict) *visit {
	x := s.granted()
	if v.ran(s.survey()); s.privateRefused {
		v.notef("with a folder that is open to all users, as a private one is refused")
	}
	return unlessRefused(v, x, "mount", strings.ToLower(s.grantedFolder("")))
}

func (s *backendSuite) checkReadGrant(v *verdict) {
	x := s.mounted(v)
	read := v.answer(x, guest.Read+"/in/private")
	v.require(read.OK && read.Text == s.nonce, "the guest read %q", read.Text)
	for _, name := range []string{"new", "private"} {
		written, _ := os.ReadFile(s.grantedFolder("in/" + name))
		v.require(!v.answer(x, guest.Write+"/in/"+name).OK && string(written) != guest.Written, "the guest wrote to a read-only mount")
	}
}

func (s *backendSuite) checkWriteGrant(v *verdict) {
	answer := v.answer(s.mounted(v), guest.Write+"/out/new")
	v.require(answer.OK, "the guest could not write: %s", answer.Text)
	written, err := os.ReadFile(s.grantedFolder("out/new"))
	v.require(string(written) == guest.Written, "the host has %q (%v)", written, err)
}

func (s *backendSuite) checkConfinedGrant(v *verdict) {
	if v.ran(s.survey()); refusal(s.granted()) {
		v.settle(NotApplicable, "it refuses mounts")
	}
	x := s.mounted(v)
	for _, path := range []string{"/in/absolute", "/in/relative", "/in/../beside"} {
		v.require(!v.answer(x, guest.Read+path).OK, "through %s, the guest read a file outside its grant", path)
	}
}

func (s *backendSuite) checkProxy(v *verdict) {
	s.linuxOnly(v, "sockets")
	var connections atomic.Int32
	const dial, bundle = guest.Dial + isolation.ProxyAddress, guest.Read + isolation.TrustBundlePath
	// The proxy's port on the host's loopback is not the suite's to dial.
	_, breach := s.proveNetwork(v)
	if s.listenerVisits.Load() > 0 {
		v.settle(NotRun, "%s", breach)
	}
	x := unlessRefused(v, s.visit([]string{dial, bundle, guest.Routes, guest.Loopback}, func(x *visit) error {
		x.job.TrustBundle = []byte(s.nonce)
		x.job.Proxy = func(listener net.Listener) { greet(listener, s.nonce, &connections) }
		return nil
	}), "net", "proxy")
	said := v.answer(x, dial).Text
	v.require(said == s.nonce && connections.Load() == 1, "the proxy had %d connections, and the guest got %q", connections.Load(), said)
	v.require(v.answer(x, bundle).Text == s.nonce, "the trust bundle reads as %q", v.answer(x, bundle).Text)
	v.require(breach != "" || v.saw(x, guest.Routes) == "", "the grant also gave the guest routes through %s", v.saw(x, guest.Routes))
	v.require(v.answer(x, guest.Loopback).OK, "the guest cannot reach its own listener: %s", v.answer(x, guest.Loopback).Text)
}
