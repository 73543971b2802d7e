package provenancetest

import (
	"crypto"
	"crypto/ed25519"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/theupdateframework/go-tuf/v2/metadata"
)

// TUF is a repository that publishes a trusted root.
type TUF struct {
	*httptest.Server
	// Anchor is its initial root.json.
	Anchor []byte
	// Requests counts what it was asked. While Stall is set, it answers nothing.
	Requests atomic.Int64
	Stall    atomic.Bool

	signer  signature.Signer
	files   sync.Map
	version int64
}

// ServeTUF starts a repository until the test ends.
func ServeTUF(t testing.TB, trustedRoot []byte) *TUF {
	public, private, err := ed25519.GenerateKey(nil)
	r := &TUF{signer: must(signature.LoadSigner(must(private, err), crypto.Hash(0)))}
	anchor := metadata.Root(time.Now().Add(time.Hour))
	for _, role := range metadata.TOP_LEVEL_ROLE_NAMES {
		if err := anchor.Signed.AddKey(must(metadata.KeyFromPublicKey(public)), role); err != nil {
			t.Fatal(err)
		}
	}
	r.Anchor = signed(r, anchor)
	r.Publish(trustedRoot)
	r.Server = httptest.NewServer(http.HandlerFunc(r.serve))
	t.Cleanup(r.Close)
	return r
}

// Publish replaces the trusted root.
func (r *TUF) Publish(trustedRoot []byte) {
	const name = "trusted_root.json"
	r.version++
	expires := time.Now().Add(time.Hour)
	targets, snapshot, timestamp := metadata.Targets(expires), metadata.Snapshot(expires), metadata.Timestamp(expires)
	targets.Signed.Version, snapshot.Signed.Version, timestamp.Signed.Version = r.version, r.version, r.version
	target := must(metadata.TargetFile().FromBytes(name, trustedRoot))
	targets.Signed.Targets[name] = target
	snapshot.Signed.Meta["targets.json"] = metadata.MetaFile(r.version)
	timestamp.Signed.Meta["snapshot.json"] = metadata.MetaFile(r.version)
	r.files.Store(fmt.Sprintf("/targets/%s.%s", target.Hashes["sha256"], name), trustedRoot)
	r.files.Store(fmt.Sprintf("/%d.targets.json", r.version), signed(r, targets))
	r.files.Store(fmt.Sprintf("/%d.snapshot.json", r.version), signed(r, snapshot))
	r.files.Store("/timestamp.json", signed(r, timestamp))
}

func signed[T metadata.Roles](r *TUF, document *metadata.Metadata[T]) []byte {
	must(document.Sign(r.signer))
	return must(document.ToBytes(false))
}

func (r *TUF) serve(w http.ResponseWriter, req *http.Request) {
	r.Requests.Add(1)
	switch file, found := r.files.Load(req.URL.Path); {
	case r.Stall.Load():
		<-req.Context().Done()
	case found:
		_, _ = w.Write(file.([]byte))
	default:
		http.NotFound(w, req)
	}
}
