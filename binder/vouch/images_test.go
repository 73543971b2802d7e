package vouch_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/internal/imagetest"
	"github.com/capbroker/capbroker/internal/provenance/provenancetest"
	"github.com/capbroker/capbroker/internal/wasmtest"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/workload"
)

var (
	image       = imagetest.Image(ocispec.ImageConfig{Cmd: []string{"/tool"}}, imagetest.Layer())
	emptyConfig = imagetest.JSON(ocispec.MediaTypeEmptyJSON, struct{}{})
)

func tagOf(subject digest.Digest, suffix string) string {
	return "tool:sha256-" + subject.Encoded() + suffix
}

func referrer(s provenancetest.Signature) imagetest.Blob {
	manifest := imagetest.Manifest(emptyConfig, imagetest.NewBlob(provenancetest.BundleType, s.JSON()))
	manifest.ArtifactType = provenancetest.BundleType
	return manifest
}

// attach signs as cosign 3 does in a registry without the referrers API.
func attach(t *testing.T, r *imagetest.Registry, subject digest.Digest, s provenancetest.Signature) {
	r.Push(t, tagOf(subject, ""), imagetest.Index(referrer(s)))
}

// withReferrers serves the referrers API, an entry to a page.
func withReferrers(subject digest.Digest, referrers ...imagetest.Blob) imagetest.Interceptor {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.HasSuffix(r.URL.Path, "/referrers/"+subject.String()) {
			next.ServeHTTP(w, r)
			return
		}
		page := len(r.URL.RawQuery)
		if page+1 < len(referrers) {
			w.Header().Set("Link", fmt.Sprintf(`<%s?%sn>; rel="next"`, r.URL.Path, r.URL.RawQuery))
		}
		_ = json.NewEncoder(w).Encode(ocispec.Index{Manifests: []ocispec.Descriptor{referrers[page].Descriptor}})
	}
}

func failing(part string, status int) imagetest.Interceptor {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, part) {
			w.WriteHeader(status)
			return
		}
		next.ServeHTTP(w, r)
	}
}

// places put a signature where a version of cosign does, and give what the registry then needs.
var places = map[string]func(*testing.T, *imagetest.Registry, digest.Digest, provenancetest.Signer) imagetest.Interceptor{
	"referrers": func(t *testing.T, r *imagetest.Registry, d digest.Digest, by provenancetest.Signer) imagetest.Interceptor {
		bill, signature := imagetest.Manifest(emptyConfig), referrer(by.Attest("", d))
		bill.ArtifactType = "application/spdx+json"
		r.Push(t, "tool:unrelated", signature)
		return withReferrers(d, bill, signature)
	},
	"fallback tag": func(t *testing.T, r *imagetest.Registry, d digest.Digest, by provenancetest.Signer) imagetest.Interceptor {
		attach(t, r, d, by.Attest("", d))
		return failing("/referrers/", http.StatusMethodNotAllowed)
	},
	".sig": func(t *testing.T, r *imagetest.Registry, d digest.Digest, by provenancetest.Signer) imagetest.Interceptor {
		payload := provenancetest.SimpleSigning(d)
		r.Push(t, tagOf(d, ".sig"), imagetest.Manifest(emptyConfig, by.Sign(payload).SignatureLayer(payload)))
		return failing("/referrers/", http.StatusNotFound)
	},
	".att": func(t *testing.T, r *imagetest.Registry, d digest.Digest, by provenancetest.Signer) imagetest.Interceptor {
		r.Push(t, tagOf(d, ".att"), imagetest.Manifest(emptyConfig, by.Attest("tool", d).AttestationLayer()))
		return failing("/referrers/", http.StatusNotFound)
	},
}

func TestSignaturesAreFoundInEveryPlaceWithThePullsLogin(t *testing.T) {
	module := imagetest.Manifest(emptyConfig, imagetest.NewBlob("application/wasm", wasmtest.Print("hello").Bytes()))
	for place, sign := range places {
		for name, c := range map[string]struct {
			scheme         string
			pushed, signed imagetest.Blob
			by             provenancetest.Signer
		}{
			"index":    {"oci:", imagetest.Index(image), imagetest.Index(image), sigstore.As(author)},
			"manifest": {"oci:", imagetest.Index(image), image, key},
			"module":   {"wasm:", module, module, key},
		} {
			t.Run(place+"/"+name, func(t *testing.T) {
				r := imagetest.NewRegistry(t)
				imagetest.Home(t, imagetest.File(".docker/config.json", imagetest.Login(r.Host, imagetest.Password)))
				serve := sign(t, r, c.signed.Digest, c.by)
				r.Intercept(func(w http.ResponseWriter, req *http.Request, next http.Handler) {
					imagetest.TokenAuth(false)(w, req, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { serve(w, req, next) }))
				})
				s, locator := newSite(t), c.scheme+r.Push(t, "tool:1", c.pushed)
				s.expect(asks(locator), observe.Verified)
				if logins := strings.Count(strings.Join(r.Requests(), " "), "/token"); logins != 1 {
					t.Errorf("%d logins, want only the pull's", logins)
				}
				s.expectOf(refreshes(locator), s.bind(asks(locator)), observe.Verified)
			})
		}
	}
}

func pushed(t *testing.T) (*site, *imagetest.Registry, string) {
	imagetest.Home(t)
	r := imagetest.NewRegistry(t)
	return newSite(t), r, "oci:" + r.Push(t, "tool:1", image)
}

func TestAbsentFailedAndBadAreThreeResults(t *testing.T) {
	s, r, locator := pushed(t)
	s.expect(asks(locator), observe.Absent)
	r.Intercept(failing(".att", http.StatusForbidden))
	s.expect(refreshes(locator), observe.Unavailable)
	r.Intercept(nil)
	attach(t, r, image.Digest, key.Attest("", digest.FromString("another image")))
	s.expect(refreshes(locator), observe.Invalid)
	r.Intercept(failing("/referrers/", http.StatusForbidden))
	s.expect(refreshes(locator), observe.Invalid)
}

func TestAbsentLastsUntilTheLocatorIsResolvedAgain(t *testing.T) {
	s, r, locator := pushed(t)
	s.expect(asks(locator), observe.Absent)
	attach(t, r, image.Digest, key.Attest("", image.Digest))
	binding := s.bind(asks(locator))
	quietly(t, r.Requests, func() {
		s.expect(asks(locator), observe.Absent)
		s.expect(asks(binding.ImmutableArtifact), observe.Absent)
		binding.CreatedAt = binding.CreatedAt.Add(time.Hour)
		s.expectOf(offline(locator), binding, observe.Absent)
	})
	s.expectOf(asks(locator), binding, observe.Verified)
	quietly(t, r.Requests, func() {
		binding.CreatedAt = binding.CreatedAt.Add(time.Hour)
		s.expectOf(asks(locator), binding, observe.Verified)
	})
}

func TestPolicyGetsAFreshAnswerForADigest(t *testing.T) {
	s, r, locator := pushed(t)
	s.expect(asks(locator), observe.Absent)
	pinned := asks(s.bind(asks(locator)).ImmutableArtifact)
	attach(t, r, image.Digest, key.Attest("", image.Digest))
	s.expect(pinned, observe.Absent)
	s.required = true
	s.expect(pinned, observe.Verified)
}

func TestAStalledLookUpIsWaitedForOnce(t *testing.T) {
	for name, prompt := range map[string]func(*site){
		"time passes":        func(s *site) { s.later = 2 * time.Hour },
		"policy requires it": func(s *site) { s.required = true },
	} {
		t.Run(name, func(t *testing.T) {
			s, r, locator := pushed(t)
			attach(t, r, image.Digest, key.Attest("", image.Digest))
			s.bind(asks(locator))
			r.Intercept(func(_ http.ResponseWriter, req *http.Request, _ http.Handler) { <-req.Context().Done() })
			s.patience = 20 * time.Millisecond
			s.expect(asks(locator), observe.Unavailable)
			r.Intercept(nil)
			s.patience = time.Minute
			s.expect(asks(locator), observe.Unavailable)
			prompt(s)
			s.expect(asks(locator), observe.Verified)
		})
	}
}

func TestOfflineAsksNobodyAndDelaysNoLaterLookUp(t *testing.T) {
	s, r, locator := pushed(t)
	attach(t, r, image.Digest, key.Attest("", image.Digest))
	s.bind(asks(locator))
	quietly(t, r.Requests, func() { s.expect(offline(locator), observe.Unavailable) })
	s.expect(asks(locator), observe.Verified)
}

func TestNewTrustVerifiesAgainWithTheRegistryStopped(t *testing.T) {
	s, r, locator := pushed(t)
	r.Push(t, tagOf(image.Digest, ""), imagetest.Index(referrer(key.Attest("", image.Digest)), referrer(sigstore.As(author).Attest("", image.Digest))))
	if signers := s.expect(asks(locator), observe.Verified)[0].Signers; len(signers) != 2 {
		t.Fatalf("signers %v, want two", signers)
	}
	r.Stop()
	write(t, s.options.Keys[0], provenancetest.NewKey().PEM)
	if signers := s.expect(asks(locator), observe.Verified)[0].Signers; len(signers) != 1 || signers[0].Identity != author {
		t.Fatalf("signers %v, want only the identity", signers)
	}
	write(t, s.options.TrustedRoot, provenancetest.NewSigstore().Root)
	s.expect(asks(locator), observe.Unavailable)
	write(t, s.options.Keys[0], key.PEM)
	s.expect(offline(locator), observe.Verified)
}

func TestAHugeAttestationHidesNoSignature(t *testing.T) {
	s, r, locator := pushed(t)
	huge := key.Attest("", image.Digest).AttestationLayer()
	huge.Size = 1 << 30
	r.Push(t, tagOf(image.Digest, ".att"), imagetest.Manifest(emptyConfig, huge))
	s.expect(asks(locator), observe.Unavailable)
	attach(t, r, image.Digest, key.Attest("", image.Digest))
	s.expect(refreshes(locator), observe.Verified)
}

func TestOnlyAPulledRuntimeHasAnEntry(t *testing.T) {
	s, r, _ := pushed(t)
	index := imagetest.Index(image)
	attach(t, r, index.Digest, key.Attest("", index.Digest))
	pulled := s.bind(asks("oci:" + r.Push(t, "tool:2", index))).Materials
	pulled[0].Role = workload.Runtime

	req := asks("wasm:" + wasmtest.File(t, "tool.wasm", wasmtest.Print("hello").Bytes()))
	binding := s.bind(req)
	binding.Materials = append(binding.Materials, workload.Material{Role: workload.Runtime, PURL: "pkg:generic/cpython@3.13", Digest: image.Digest})
	s.expectOf(req, binding, observe.Absent)
	s.expectOf(req, &binder.Binding{BinderID: binding.BinderID, Materials: append(binding.Materials, pulled...)}, "absent verified")
}
