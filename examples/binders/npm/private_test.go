//go:build e2e

package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/examples/binders/npm/internal/registrytest"
	"github.com/capbroker/capbroker/fault"
)

func write(t *testing.T, text []byte) string {
	name := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(name, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func TestAPrivateRegistryAndALock(t *testing.T) {
	r := registrytest.New(t)
	r.Require("Bearer hunter2")
	r.Publish("@corp/leaf@1.0.0", "", registrytest.Files{"index.js": `module.exports = "old"`})
	r.Publish("@corp/app@1.0.0", `"dependencies": {"@corp/leaf": "^1"}`,
		registrytest.Files{"index.js": `module.exports = () => require("@corp/leaf") + " " + JSON.stringify(process.env)`})
	host := strings.TrimPrefix(r.URL, "http://")
	npmrc := write(t, []byte("@corp:registry="+r.URL+"\n//"+host+"/:_authToken=${NPM_TOKEN}\n"))
	grants := []string{"--net", host, "--mount", npmrc + ":/npmrc", "--env", "NPM_CONFIG_USERCONFIG=/npmrc", "--secret", "NPM_TOKEN=env:TOKEN"}

	author := newUser(t, grants...)
	author.must(t, "cap", "lock", "npm:@corp/app")
	r.Publish("@corp/leaf@1.1.0", "", registrytest.Files{"index.js": `module.exports = "new"`})
	colleague := newUser(t, grants...)
	lock := "--lockfile=" + filepath.Join(author.home, "cap.lock")
	for _, c := range []struct {
		who        user
		flag, want string
	}{{colleague, lock, "old"}, {colleague, "--refresh", "new"}, {author, "--offline", "old"}} {
		if got := c.who.run(t, "npm:@corp/app", c.flag); !strings.HasPrefix(fmt.Sprint(got.Output), c.want) || strings.Contains(got.text, "hunter2") {
			t.Errorf("with %s: %s", c.flag, got.text)
		}
	}

	r.Require("Bearer another") // its refusal echoes the token
	if got := colleague.run(t, "npm:@corp/app", "--refresh"); got.Error.Code != fault.Unauthorized || strings.Contains(got.text, "hunter2") {
		t.Error(got.text)
	}
}

func TestTheProgramConforms(t *testing.T) {
	r := registrytest.New(t)
	r.Require("Bearer hunter2")
	r.Publish("greet@1.0.0", "", registrytest.Files{"index.js": `module.exports = (who) => "hello " + who`})
	release := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		r.Publish("greet@1.1.0", "", registrytest.Files{"index.js": `module.exports = (who) => "goodbye " + who`})
	}))
	defer release.Close()
	t.Log(newHome(t).must(t, "cap", "conformance", "binder", filepath.Join(programs, "binder"), "--runtime", "node",
		"--net", strings.TrimPrefix(r.URL, "http://"), "--env", "NPM_CONFIG_REGISTRY="+r.URL, "--secret", "NPM_TOKEN=env:TOKEN",
		"--locator", "npm:greet", "--input", `["you"]`, "--expect", "hello you", "--missing", "npm:absent",
		"--move", "curl -s --noproxy '*' "+release.URL, "--strict"))
}

// attestations signs a statement that names a tarball by SHA-512 alone, as npm's do.
func attestations(t *testing.T, key *ecdsa.PrivateKey, id string, tarball []byte) []byte {
	const kind = "application/vnd.in-toto+json"
	statement := fmt.Appendf(nil, `{"_type": "https://in-toto.io/Statement/v1", "predicateType": "https://slsa.dev/provenance/v1", "predicate": {},
		"subject": [{"name": "pkg:npm/%s", "digest": {"sha512": "%x"}}]}`, id, sha512.Sum512(tarball))
	signed := sha256.Sum256(fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(kind), kind, len(statement), statement))
	signature, err := ecdsa.SignASN1(rand.Reader, key, signed[:])
	if err != nil {
		t.Fatal(err)
	}
	type object = map[string]any
	document, _ := json.Marshal(object{"attestations": []object{{"bundle": object{
		"mediaType":            "application/vnd.dev.sigstore.bundle.v0.3+json",
		"verificationMaterial": object{"publicKey": object{"hint": "publisher"}},
		"dsseEnvelope":         object{"payloadType": kind, "payload": statement, "signatures": []object{{"sig": signature}}},
	}}}})
	return document
}

func TestProvenance(t *testing.T) {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	public, _ := x509.MarshalPKIXPublicKey(key.Public())
	trust := "--trusted-key=" + write(t, pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public}))
	const signed, folder = `"dist": {"attestations": {}}`, "/-/npm/v1/attestations/"
	r, code := registrytest.New(t), registrytest.Files{"index.js": "module.exports = () => 1"}
	r.Publish("plain@1.0.0", "", code)
	r.Set(folder+"leaf@1.0.0", attestations(t, key, "leaf@1.0.0", r.Publish("leaf@1.0.0", signed, code)))
	r.Set(folder+"app@1.0.0", attestations(t, key, "app@1.0.0", r.Publish("app@1.0.0", signed+`, "dependencies": {"leaf": "1", "plain": "1"}`, code)))
	r.Publish("forged@1.0.0", signed, code)
	r.Set(folder+"forged@1.0.0", attestations(t, key, "forged@1.0.0", []byte("another tarball")))

	u := newUser(t, "--net", strings.TrimPrefix(r.URL, "http://"), "--env", "NPM_CONFIG_REGISTRY="+r.URL)
	want := "[{pkg:npm/app@1.0.0 verified} {pkg:npm/leaf@1.0.0 verified} {pkg:npm/plain@1.0.0 absent}]"
	if got := u.run(t, "npm:app", trust); fmt.Sprint(got.Receipt.Provenance) != want {
		t.Error(got.text)
	}
	if got := u.run(t, "npm:forged", trust); got.Error.Code != fault.BadSignature {
		t.Error(got.text)
	}
}
