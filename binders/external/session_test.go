package external_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/external"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/workload"
)

// saying writes text whatever it is asked, and drops the replies.
func saying(text string) func(context.Context, io.Reader, io.Writer) {
	return func(_ context.Context, in io.Reader, out io.Writer) {
		go io.Copy(io.Discard, in) //nolint:errcheck // it ends with the conversation
		_, _ = io.WriteString(out, text)
	}
}

func TestBrokenConversations(t *testing.T) {
	s := plainStage(t, honest)
	for _, c := range []struct {
		text string
		code fault.Code
		says string
	}{
		{"", fault.InvalidBinding, "no answer"},
		{"debugging with hunter2\n", fault.InvalidBinding, "debugging with [secret:T]"},
		{"{}\n", fault.InvalidBinding, "exactly one of"},
		{strings.Repeat("x", 17<<20), fault.InvalidBinding, "over 16 MiB"},
		{`{"method":"put","size":9}` + "\nshort", fault.InvalidBinding, "no answer"},
		{`{"method":"put","size":9223372036854775807}` + "\n", fault.TooLarge, "over 4 GiB"},
		{strings.Repeat(`{"method":"?"}`+"\n", 100_001), fault.TooLarge, "over 100000 calls"},
		{`{"result":{"workload":{"mounts":["/"]}}}`, fault.InvalidBinding, `unknown field "mounts"`},
		{`{"result":null}`, fault.InvalidBinding, "not a locator of its own"},
		{`{"error":{"code":"approval_required","message":"approve me"}}`, fault.Internal, "approve me"},
		{"\ufeff\r\n" + `{"error":{"code":"not_found","message":"as hunter2"}}` + "\r\n", fault.NotFound, "as [secret:T]"},
	} {
		s.launcher.speak = saying(c.text)
		_, err := s.Bind(t.Context(), toy)
		refused(t, err, c.code, c.says)
	}
}

func TestDescriptions(t *testing.T) {
	s := plainStage(t, honest)
	for says, fields := range map[string]string{
		"protocol 2":       `"protocol":2`,
		"cap/pypi":         `"id":"cap/pypi"`,
		"CAP/oci":          `"id":"CAP/oci"`,
		"\"pkg\"":          `"scheme":"pkg"`,
		"\"Toy\"":          `"scheme":"Toy"`,
		"\"generic\"":      `"purlTypes":["generic"]`,
		"field \"grants\"": `"grants":{}`,
	} {
		s.launcher.speak = saying(`{"result":{"protocol":1,"id":"a/b","substrate":"b","scheme":"b",` + fields + "}}")
		_, err := external.Describe(t.Context(), s.launcher, external.Program{Workload: s.launcher.last.Workload})
		refused(t, err, fault.InvalidBinding, says)
	}
}

func TestCancellationEndsTheBinder(t *testing.T) {
	s := plainStage(t, honest)
	ctx, cancel := context.WithCancel(t.Context())
	s.launcher.speak = func(ctx context.Context, in io.Reader, _ io.Writer) {
		_, _ = bufio.NewReader(in).ReadString('\n')
		cancel()
		<-ctx.Done()
	}
	_, err := s.Bind(ctx, toy)
	refused(t, err, fault.Cancelled, "")
}

func TestOnlyAColdCallStartsTheBinder(t *testing.T) {
	mounted := t.TempDir()
	grants := authority.Grants{Mounts: []authority.Mount{{Host: mounted, Guest: "/m"}}, Net: []authority.Destination{{Host: "registry.test"}}}
	s := newStage(t, rig.TempDir(t), puppet(honest), external.Program{Grants: grants})
	if !s.launcher.last.Grants.Empty() {
		t.Errorf("describe was granted %v", s.launcher.last.Grants)
	}
	starts := func(req binder.Request, want int32) {
		t.Helper()
		before := s.launcher.starts.Load()
		if s.bind(t, req); s.launcher.starts.Load()-before != want {
			t.Errorf("%+v: want %d starts", req, want)
		}
	}
	starts(toy, 1)
	starts(toy, 0)
	starts(binder.Request{Locator: "toy:x", Refresh: true}, 1)
	if err := os.WriteFile(filepath.Join(mounted, "new"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	starts(binder.Request{Locator: "toy:x", Offline: true}, 1)
	if len(s.launcher.last.Grants.Net) > 0 {
		t.Error("an offline binder was granted a host")
	}
}

// accomplished has every optional method, and stores from many goroutines.
type accomplished struct{ puppet }

func (accomplished) Bind(ctx context.Context, req binder.Request, host binder.Host) (*binder.Binding, error) {
	b, err := honest(ctx, req, host)
	dependencies := make([]workload.Material, 8)
	var group errgroup.Group
	for i := range dependencies {
		group.Go(func() error {
			d, err := host.Put(strings.NewReader(strings.Repeat(fmt.Sprintln(i), 50_000)), "")
			dependencies[i] = workload.Material{Role: workload.Dependency, PURL: fmt.Sprint("pkg:toy/", i), Digest: d}
			return err
		})
	}
	err = errors.Join(err, group.Wait())
	b.Materials = append(b.Materials, dependencies...)
	return b, err
}

func (accomplished) Mine(_ context.Context, b *binder.Binding, host binder.Host) ([]binder.Candidate, error) {
	file, err := host.Open(b.Materials[3].Digest)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	line, err := bufio.NewReader(file).ReadString('\n')
	return []binder.Candidate{{Symbol: line}}, err
}

func (accomplished) AttestationSource(binder.Request) (string, error) { return "", nil }

func (accomplished) Attestations(_ context.Context, _ binder.Request, subject binder.Subject) ([]workload.Attestation, error) {
	switch subject.PURL {
	case "pkg:toy/0":
		return nil, errors.New("the server is down")
	case "pkg:toy/1":
		return nil, nil
	}
	return []workload.Attestation{{Format: workload.SigstoreBundle, Subject: subject.Digest, Data: []byte(subject.PURL)}}, nil
}

func TestMiningAndAttestationsCrossTheProtocol(t *testing.T) {
	s := newStage(t, rig.TempDir(t), accomplished{}, external.Program{})
	b, candidates, err := s.Mine(t.Context(), toy)
	if err != nil || len(candidates) != 1 || candidates[0].Symbol != "2\n" {
		t.Fatal(candidates, err)
	}
	for i, want := range []string{"pkg:toy/x@1", string(fault.Unavailable), "", "pkg:toy/2"} {
		found, err := s.binder.Attestations(t.Context(), toy, binder.Subject{Material: b.Materials[i]})
		got := ""
		if err != nil {
			got = string(fault.From(err).Code)
		} else if len(found) > 0 {
			got = string(found[0].Data)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", b.Materials[i].PURL, got, want)
		}
	}
	_, _, err = plainStage(t, honest).Mine(t.Context(), toy)
	refused(t, err, fault.Unsupported, "no symbols to list")
}
