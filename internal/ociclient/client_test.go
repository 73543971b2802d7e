package ociclient

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/imagetest"
)

type fixture struct {
	*imagetest.Registry
	image, layer imagetest.Blob
	repository   *Repository
}

func newFixture(t *testing.T) fixture {
	imagetest.Home(t)
	f := fixture{Registry: imagetest.NewRegistry(t), layer: imagetest.Layer(imagetest.File("a", "b"))}
	f.image = imagetest.Image(ocispec.ImageConfig{}, f.layer)
	f.Push(t, "team/app:1", f.image)
	f.repository = New(Options{Mirror: f.Host}).Repository(Reference{Registry: hub, Repository: "team/app", Tag: "1"})
	return f
}

// pull reads the manifest and the layer, and checks both.
func (f fixture) pull(ctx context.Context) error {
	manifest, d, err := f.repository.Manifest(ctx, "1")
	if err != nil {
		return err
	}
	body, err := f.repository.Blob(ctx, f.layer.Descriptor)
	if err != nil {
		return err
	}
	defer body.Close()
	layer, err := io.ReadAll(body)
	if err == nil && (d != f.image.Digest || !bytes.Equal(manifest, f.image.Bytes) || !bytes.Equal(layer, f.layer.Bytes)) {
		return fmt.Errorf("wrong content under %s", d)
	}
	return err
}

func (f fixture) answer(pathPart string, handle http.HandlerFunc) {
	f.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, pathPart) {
			next = handle
		}
		next.ServeHTTP(w, r)
	})
}

func wantFault(t *testing.T, err error, code fault.Code, text string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %s", code)
	}
	if got := fault.From(err); got.Code != code || !strings.Contains(got.Message+got.Hint, text) {
		t.Fatalf("got %s: %s (%s); want %s with %q", got.Code, got.Message, got.Hint, code, text)
	}
}

const dockerFile, podmanFile = ".docker/config.json", ".config/containers/auth.json"

func TestLogins(t *testing.T) {
	helper := imagetest.File("bin/docker-credential-test",
		fmt.Sprintf("#!/bin/sh\necho '{\"Username\":%q,\"Secret\":%q}'\n", imagetest.User, imagetest.Password))
	helper.Mode = 0o755
	good := imagetest.Login("HOST", imagetest.Password)
	for name, c := range map[string]struct{ docker, podman, refusal string }{
		"Docker":               {docker: good},
		"with a BOM and CRLF":  {docker: "\ufeff" + good + "\r\n"},
		"under a URL":          {docker: imagetest.Login("https://HOST/v2/", imagetest.Password)},
		"Podman beside Docker": {docker: imagetest.Login("other.example", "x"), podman: good},
		"for a namespace":      {podman: imagetest.Login("HOST/team", imagetest.Password)},
		"from a helper":        {docker: `{"credHelpers":{"HOST":"test"}}`},
		"none":                 {refusal: "docker login 127.0.0.1"},
		"for another host":     {docker: imagetest.Login("other.example", imagetest.Password), refusal: "docker login"},
		"wrong":                {docker: imagetest.Login("HOST", "wrong"), refusal: "docker login"},
		"helper missing":       {docker: `{"credsStore":"absent"}`, refusal: "docker-credential-absent"},
		"file malformed":       {docker: `{"auths":`, refusal: dockerFile},
	} {
		for scheme, auth := range map[string]imagetest.Interceptor{
			"basic": imagetest.BasicAuth, "token": imagetest.TokenAuth(false), "public": imagetest.TokenAuth(true),
		} {
			t.Run(name+"/"+scheme, func(t *testing.T) {
				f := newFixture(t)
				f.Intercept(auth)
				imagetest.Home(t, helper,
					imagetest.File(dockerFile, strings.ReplaceAll(c.docker, "HOST", f.Host)),
					imagetest.File(podmanFile, strings.ReplaceAll(c.podman, "HOST", f.Host)))
				t.Setenv("PATH", os.Getenv("HOME")+"/bin")
				if err := f.pull(t.Context()); c.refusal != "" && scheme != "public" {
					wantFault(t, err, fault.Unauthorized, c.refusal)
				} else if err != nil {
					t.Fatal(err)
				}
			})
		}
	}
}

func TestHubLoginIsFoundButNeverSentToAMirror(t *testing.T) {
	for _, key := range []string{authn.DefaultAuthKey, hub} {
		f := newFixture(t)
		imagetest.Home(t, imagetest.File(podmanFile, imagetest.Login(key, imagetest.Password)))
		target, _ := Options{}.endpoint(f.repository.ref)
		if found, _ := searchLoginFiles(target).auth.Authorization(); found.Password != imagetest.Password {
			t.Errorf("%s: not found", key)
		}
		f.Intercept(imagetest.BasicAuth)
		wantFault(t, f.pull(t.Context()), fault.Unauthorized, f.Host)
	}
}

func TestBlobStorageSeesNoCredential(t *testing.T) {
	for _, auth := range []imagetest.Interceptor{imagetest.BasicAuth, imagetest.TokenAuth(false)} {
		f, storage := newFixture(t), imagetest.NewRegistry(t)
		imagetest.Home(t, imagetest.File(dockerFile, imagetest.Login(f.Host, imagetest.Password)))
		storage.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			if sent := r.Header.Get("Authorization"); sent != "" {
				t.Errorf("storage saw %s", sent)
			}
			_, _ = w.Write(f.layer.Bytes)
		})
		f.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if strings.Contains(r.URL.Path, "/blobs/") {
				next = http.RedirectHandler("http://"+storage.Host+"/signed", http.StatusTemporaryRedirect)
			}
			auth(w, r, next)
		})
		if err := f.pull(t.Context()); err != nil || len(storage.Requests()) != 1 {
			t.Fatal(err, storage.Requests())
		}
	}
}

func TestExpiredTokenIsRenewed(t *testing.T) {
	f := newFixture(t)
	var expired atomic.Bool
	f.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, "/blobs/") && !expired.Swap(true) {
			r.Header.Del("Authorization")
		}
		imagetest.TokenAuth(true)(w, r, next)
	})
	if err := f.pull(t.Context()); err != nil || strings.Count(fmt.Sprint(f.Requests()), "/token") != 2 {
		t.Fatal(err, f.Requests())
	}
}

func TestTokenServerAnswerIsNeverQuoted(t *testing.T) {
	f := newFixture(t)
	f.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Path == "/token" {
			fmt.Fprint(w, `{"refresh_token":"secret"}`)
			return
		}
		imagetest.TokenAuth(true)(w, r, next)
	})
	err := f.pull(t.Context())
	if wantFault(t, err, fault.Unavailable, "no token"); strings.Contains(err.Error(), "secret") {
		t.Error(err)
	}
}

func TestFailures(t *testing.T) {
	t.Run("no such tag", func(t *testing.T) {
		f := newFixture(t)
		f.answer("/manifests/", http.NotFound)
		wantFault(t, f.pull(t.Context()), fault.NotFound, "docker.io/team/app:1 does not exist")
	})
	t.Run("no registry", func(t *testing.T) {
		f := newFixture(t)
		f.answer("/", http.NotFound)
		wantFault(t, f.pull(t.Context()), fault.NotFound, "is a container registry")
	})
	t.Run("down", func(t *testing.T) {
		f := newFixture(t)
		f.Stop()
		wantFault(t, f.pull(t.Context()), fault.Unavailable, "connection refused")
	})
	t.Run("HTTPS was asked for", func(t *testing.T) {
		f := newFixture(t)
		f.repository.client.options.Mirror = "https://" + f.Host
		if wantFault(t, f.pull(t.Context()), fault.Unavailable, "insecure registries"); len(f.Requests()) > 0 {
			t.Error(f.Requests())
		}
	})
	t.Run("huge manifest", func(t *testing.T) {
		f := newFixture(t)
		f.answer("/manifests/", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, MaxManifestSize+1)) })
		wantFault(t, f.pull(t.Context()), fault.TooLarge, "manifest")
	})
	t.Run("another manifest", func(t *testing.T) {
		f := newFixture(t)
		f.answer("/manifests/", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Docker-Content-Digest", f.image.Digest.String())
			fmt.Fprint(w, "{}")
		})
		_, _, err := f.repository.Manifest(t.Context(), f.image.Digest.String())
		wantFault(t, err, fault.Integrity, f.image.Digest.String())
	})
	for _, change := range []int64{-1, 1} {
		t.Run(fmt.Sprint("size off by ", change), func(t *testing.T) {
			f := newFixture(t)
			f.layer.Size += change
			wantFault(t, f.pull(t.Context()), fault.Integrity, "bytes that its manifest states")
		})
	}
}
