package conformance_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/conformance"
	"github.com/capbroker/capbroker/workload"
)

// TestMain makes this program the toy binder, with the flaw that a variable names.
func TestMain(m *testing.M) {
	name, serving := os.LookupEnv("TOY_FLAW")
	if !serving {
		os.Exit(m.Run())
	}
	subject, all := &toy{dir: "/shop"}, flaws()
	if i := slices.IndexFunc(all, func(f flaw) bool { return f.name == name }); i >= 0 {
		subject.flaw = all[i].spoil
	}
	switch name {
	case "sleeping":
		subject.flaw = func(*attempt) { time.Sleep(time.Hour) }
	case "an invented source":
		subject.flaw = after(func(a *attempt) {
			a.Materials = append(a.Materials, workload.Material{Role: workload.Source, PURL: "pkg:toy/top", Digest: digest.FromString("invented")})
		})
	case "chatter on stdout":
		fmt.Println("starting up")
	case "deaf to the version":
		line := make([]byte, 1024)
		n, _ := os.Stdin.Read(line)
		first := bytes.Replace(line[:n], []byte(`"protocol":2`), []byte(`"protocol":1`), 1)
		_ = binder.ServeStreams(context.Background(), subject, io.MultiReader(bytes.NewReader(first), os.Stdin), os.Stdout)
		return
	}
	binder.Serve(subject)
}

func toyProgram(t *testing.T, flaw string, only ...string) (conformance.Program, conformance.BinderOptions) {
	dir, options := toyShop(t, only...)
	token := filepath.Join(t.TempDir(), "token")
	must(t, os.WriteFile(token, []byte(toyToken), 0o600))
	secret, err := authority.ParseSecret("TOKEN=file:" + token)
	must(t, err)
	self, err := os.Executable()
	must(t, err)
	options.Secrets = nil // the grant tells the suite
	return conformance.Program{Command: []string{self}, Grants: authority.Grants{
		Env: map[string]string{"TOY_FLAW": flaw}, Mounts: []authority.Mount{{Host: dir, Guest: "/shop"}}, Secrets: []authority.Secret{secret},
	}}, options
}

func TestTheSoundProgramPasses(t *testing.T) {
	t.Parallel()
	program, options := toyProgram(t, "none")
	report := conformance.RunProgram(t.Context(), program, options)
	if report.Test(t); report.Check("protocol.describe").Status != conformance.Passed || report.Check("bind.discreet").Status != conformance.Passed {
		t.Error("the protocol and the credential were not both checked")
	}
}

// The broker refuses or mends these itself, and the suite must still name the rule.
func TestEachBrokenProgramFailsItsCheck(t *testing.T) {
	t.Parallel()
	atOnce(t, [][2]string{
		{"sleeping", "bind.returns"}, {"panicking", "bind.returns"}, {"flooding", "bind.bounded"},
		{"a wrong identity", "binding.identity"}, {"an invented source", "artifact.stored"}, {"a credential in an error", "bind.discreet"},
		{"chatter on stdout", "protocol.description"}, {"deaf to the version", "protocol.other-version"},
	}, func(c [2]string) string { return c[0] }, func(t *testing.T, c [2]string) {
		program, options := toyProgram(t, c[0], c[1])
		if c[0] == "sleeping" {
			options.Timeout = 300 * time.Millisecond
		}
		fails(t, conformance.RunProgram(t.Context(), program, options), c[1])
	})
}
