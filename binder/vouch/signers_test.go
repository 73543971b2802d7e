package vouch_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder/vouch"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/errtest"
	"github.com/capbroker/capbroker/observe"
)

const workflow = "https://forge.example/team/tool/.github/workflows/release.yml"

// release is unsigned if it has no identities.
func release(purl string, identities ...string) observe.Provenance {
	p := observe.Provenance{PURL: purl, Digest: digest.FromString(purl), Status: observe.Absent}
	for _, identity := range identities {
		p.Status, p.Signers = observe.Verified, append(p.Signers, observe.Signer{Issuer: "forge", Identity: identity, TrustRoot: p.Digest})
	}
	return p
}

func tool(version string, identities ...string) observe.Provenance {
	return release("pkg:pypi/tool@"+version+"?file_name=tool-"+version+"-py3-none-any.whl", identities...)
}

func unchecked(p observe.Provenance) observe.Provenance {
	p.Status, p.Detail = observe.Unavailable, "the index is down"
	return p
}

func TestSignerChanges(t *testing.T) {
	type releases = []observe.Provenance
	otherIssuer, byKey := tool("2", "a"), tool("1", "a")
	otherIssuer.Signers[0].Issuer, byKey.Signers[0] = "another", observe.Signer{Key: key.Digest}
	for name, c := range map[string]struct {
		accepted releases
		next     observe.Provenance
		says     string
	}{
		"first sight":              {nil, tool("1", "a"), ""},
		"begins to sign":           {releases{tool("1")}, tool("2", "a"), ""},
		"a new tag":                {releases{tool("1", workflow+"@refs/tags/v1")}, tool("2", workflow+"@refs/tags/v2"), ""},
		"another repository":       {releases{tool("1", workflow+"@refs/tags/v1")}, tool("2", strings.Replace(workflow, "team", "x", 1)+"@refs/tags/v1"), "now signed by"},
		"another mail domain":      {releases{tool("1", "a.yml@one")}, tool("2", "a.yml@two"), "pkg:pypi/tool was signed by a.yml@one (forge), and is now signed by a.yml@two (forge)"},
		"another issuer":           {releases{tool("1", "a")}, otherIssuer, "now signed by a (another)"},
		"a key gives way":          {releases{byKey}, tool("2", "a"), key.Digest.String()},
		"disappears":               {releases{tool("1", "a")}, tool("2"), "now unsigned"},
		"disappears, same bytes":   {releases{tool("1", "a")}, tool("1"), "now unsigned"},
		"one more signer":          {releases{tool("1", "a")}, tool("2", "a", "b"), ""},
		"the newcomer takes over":  {releases{tool("1", "a"), tool("2", "a", "b")}, tool("3", "b"), "now signed by b"},
		"an accepted change":       {releases{tool("1", "a"), tool("2", "b")}, tool("3", "b"), ""},
		"the old signer returns":   {releases{tool("1", "a"), tool("2", "b")}, tool("3", "a"), "now signed by a"},
		"pins take turns":          {releases{tool("2", "a"), tool("1"), tool("2", "a")}, tool("1"), ""},
		"unsigned again":           {releases{tool("1", "a"), tool("2")}, tool("3"), "now unsigned"},
		"an outage, known bytes":   {releases{tool("1", "a")}, unchecked(tool("1")), ""},
		"an outage, new bytes":     {releases{tool("1", "a")}, unchecked(tool("2")), "the index is down"},
		"an outage erases nothing": {releases{tool("1", "a"), unchecked(tool("2"))}, tool("2", "b"), "now signed by b"},
		"an image's next digest":   {releases{release("pkg:oci/t@1?repository_url=r%2Ft", "a")}, release("pkg:oci/t@2?repository_url=r%2Ft"), "pkg:oci/t in r/t"},
		"another registry's image": {releases{release("pkg:oci/t@1?repository_url=r%2Ft", "a")}, release("pkg:oci/t@2?repository_url=s%2Ft"), ""},
		"a download's next folder": {releases{release("pkg:generic/t@1?download_url=https://h/1/t", "a")}, release("pkg:generic/t@2?download_url=https://h/2/t"), "unsigned"},
	} {
		v := vouch.New(vouch.Options{Home: t.TempDir()})
		for _, p := range c.accepted {
			if err := v.Accept(releases{p}); err != nil {
				t.Fatal(err)
			}
		}
		changes, err := v.SignerChanges(releases{c.next})
		if got := strings.Join(changes, "\n"); err != nil || (got == "") != (c.says == "") || !strings.Contains(got, c.says) {
			t.Errorf("%s: changes %q, error %v; want %q", name, changes, err, c.says)
		}
	}
}

func TestAcceptWritesOnlyWhatIsNewAndLosesNothingInARace(t *testing.T) {
	options := vouch.Options{Home: t.TempDir()}
	accept := func(p observe.Provenance) {
		if err := vouch.New(options).Accept([]observe.Provenance{p}); err != nil {
			t.Error(err)
		}
	}
	accept(tool("1"))
	if written, _ := os.ReadDir(options.Home); len(written) > 0 {
		t.Errorf("an unsigned package left %v", written)
	}
	var racers sync.WaitGroup
	var unsigned []observe.Provenance
	for i := range 16 {
		unsigned = append(unsigned, release(fmt.Sprintf("pkg:pypi/p%d@2", i)))
		racers.Go(func() { accept(release(fmt.Sprintf("pkg:pypi/p%d@1", i), "a")) })
	}
	racers.Wait()
	if changes, err := vouch.New(options).SignerChanges(unsigned); len(changes) != len(unsigned) {
		t.Errorf("changes %q, error %v", changes, err)
	}

	path := filepath.Join(options.Home, "trust", "signers")
	before, err := os.Stat(path)
	accept(release("pkg:pypi/p0@1", "a"))
	if after, _ := os.Stat(path); err != nil || !os.SameFile(before, after) || before.Mode().Perm() != 0o600 {
		t.Errorf("the file was written again or is not private: %v, %v", before, err)
	}
	write(t, path, []byte(`"pkg:pypi/p0"`+"\t"+`{"sig`))
	if _, err := vouch.New(options).SignerChanges(unsigned); !fault.Is(err, fault.Integrity) {
		t.Errorf("a damaged file gave %v", err)
	}
}

func TestSignersAreKeptHoweverAnEditorSavesThem(t *testing.T) {
	home := t.TempDir()
	v, path := vouch.New(vouch.Options{Home: home}), filepath.Join(home, "trust", "signers")
	errtest.Check(t, v.Accept([]observe.Provenance{release("pkg:pypi/first@1", "a"), tool("1", "a")}))
	written := string(errtest.Value(os.ReadFile(path))(t))
	for _, saved := range []string{"\ufeff" + written, strings.ReplaceAll(written, "\n", "\r\n"), strings.ReplaceAll(written, "\n", "\r")} {
		write(t, path, []byte(saved))
		if changes, err := v.SignerChanges([]observe.Provenance{tool("2")}); len(changes) != 1 {
			t.Errorf("%q gave changes %q, error %v", saved, changes, err)
		}
	}
}

func FuzzSignersFile(f *testing.F) {
	f.Add([]byte(`"pkg:pypi/a"` + "\t" + `{"signers":["a"],"accepted":[]}` + "\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		home := t.TempDir()
		if err := os.Mkdir(filepath.Join(home, "trust"), 0o700); err != nil {
			t.Fatal(err)
		}
		write(t, filepath.Join(home, "trust", "signers"), text)
		if _, err := vouch.New(vouch.Options{Home: home}).SignerChanges([]observe.Provenance{release("pkg:pypi/a@1")}); err != nil && !fault.Is(err, fault.Integrity) {
			t.Error(err)
		}
	})
}

func FuzzAcceptedNamesAreFoundAgain(f *testing.F) {
	f.Add("pkg:generic/a\t\"b\n", "\"}\n")
	f.Fuzz(func(t *testing.T, purl, identity string) {
		v := vouch.New(vouch.Options{Home: t.TempDir()})
		if err := v.Accept([]observe.Provenance{release(purl, identity)}); err != nil {
			t.Fatal(err)
		}
		if changes, err := v.SignerChanges([]observe.Provenance{release(purl, identity), release(purl)}); len(changes) != 1 {
			t.Errorf("changes %q, error %v", changes, err)
		}
	})
}
