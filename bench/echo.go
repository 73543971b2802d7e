package main

import (
	_ "embed"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/capbroker/capbroker/broker"
)

// runcConfig has cap's default limits, and no seccomp filter or user namespace.
//
//go:embed runc.json
var runcConfig []byte

func (s *stage) capEcho(image string) side {
	return s.command(s.cap, "run", "oci:"+image, "--approve", "--", "echo", greeting)
}

func (s *stage) brokerEcho() side {
	b, err := broker.Open(broker.Config{Home: s.path("broker-home")})
	if !s.check(err) {
		return side{}
	}
	s.closers = append(s.closers, func() { _ = b.Close() })
	call := broker.Call{Target: broker.Target{Locator: "oci:" + s.busybox()}, Args: []string{"echo", greeting}, Approve: true}
	return side{run: func() (string, error) {
		result, err := b.Run(s.ctx, call)
		return strings.TrimSpace(result.Stdout), err
	}}
}

func (s *stage) dockerEcho(image string) side {
	return s.command("docker", "run", "--rm", "--network=none", "--read-only", "--tmpfs=/tmp", "--user=65534:65534",
		"--cap-drop=ALL", "--security-opt=no-new-privileges", "--memory=512m", "--memory-swap=512m", "--pids-limit=64", "--cpus=1",
		"--log-driver=none", image, "echo", greeting)
}

// dockerForget removes an image, and the busybox whose layer it would share.
func (s *stage) dockerForget(image string) func() error {
	remove := s.command("docker", "rmi", "--force", image, s.busybox())
	return func() error {
		defer syscall.Sync()
		_, err := remove.run()
		return err
	}
}

func (s *stage) runcEcho() side {
	bundle := filepath.Dir(s.busyboxRoot())
	s.check(os.WriteFile(s.path("bundle/config.json"), runcConfig, 0o600))
	return s.command("runc", "--root", s.folder("runc"), "run", "--bundle", bundle, filepath.Base(s.dir))
}

func (s *stage) bubblewrapEcho() side {
	return s.command("bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL", "--clearenv",
		"--ro-bind", s.busyboxRoot(), "/", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "/bin/echo", greeting)
}
