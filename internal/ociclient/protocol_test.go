package ociclient

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/imagetest"
)

func TestChallengeMayComeAfterThePing(t *testing.T) {
	for _, password := range []string{imagetest.Password, "wrong"} {
		f := newFixture(t)
		imagetest.Home(t, imagetest.File(dockerFile, imagetest.Login(f.Host, password)))
		f.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.URL.Path != "/v2/" {
				imagetest.TokenAuth(false)(w, r, next)
			}
		})
		if err := f.pull(t.Context()); password == "wrong" {
			wantFault(t, err, fault.Unauthorized, "docker login")
		} else if err != nil {
			t.Error(err)
		}
		if asked := f.Requests(); strings.Count(fmt.Sprint(asked), "/token") != 1 {
			t.Error(asked)
		}
	}
}

func TestBodyOfThePingIsNotReadToItsEnd(t *testing.T) {
	f := newFixture(t)
	var drained atomic.Bool
	f.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Path != "/v2/" {
			next.ServeHTTP(w, r)
			return
		}
		chunk := make([]byte, 1<<20)
		for range 256 {
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
		drained.Store(true)
	})
	err := f.pull(t.Context())
	if f.Stop(); err != nil || drained.Load() {
		t.Errorf("error %v; drained: %t", err, drained.Load())
	}
}

func TestPlainRegistryIsNotBlamedForLackingHTTPS(t *testing.T) {
	f := newFixture(t)
	f.answer("/v2/", http.RedirectHandler("/v2/", http.StatusFound).ServeHTTP)
	wantFault(t, f.pull(t.Context()), fault.Unavailable, "10 redirects")
}

func TestRefreshTokenDoesNotFollowARedirect(t *testing.T) {
	f, elsewhere := newFixture(t), imagetest.NewRegistry(t)
	imagetest.Home(t, imagetest.File(dockerFile, fmt.Sprintf(`{"auths":{%q:{"identitytoken":"secret"}}}`, f.Host)))
	f.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Path == "/token" {
			http.Redirect(w, r, "http://"+strings.Replace(elsewhere.Host, "127.0.0.1", "localhost", 1), http.StatusTemporaryRedirect)
			return
		}
		imagetest.TokenAuth(false)(w, r, next)
	})
	if err := f.pull(t.Context()); err == nil || len(elsewhere.Requests()) > 0 {
		t.Errorf("error %v; the target saw %v", err, elsewhere.Requests())
	}
}

func TestReferrersFollowOnlyTheNextLink(t *testing.T) {
	for _, links := range [][]string{
		{`<?page=2>; rel="next"`},
		{`<?page=0>; rel="prev", <?page=2>; REL=next`},
		{`<?page=0>; rel="first"`, `<?page=2>; title="a, <b>"; rel="last next"`},
		{`<?page=0>; title="next"; rel="help", <?page=2>; rel=next`},
	} {
		f := newFixture(t)
		f.answer("/referrers/", func(w http.ResponseWriter, r *http.Request) {
			if r.URL.RawQuery == "" {
				w.Header()["Link"] = links
			}
			fmt.Fprintf(w, `{"manifests":[{"artifactType":%q}]}`, r.URL.RawQuery)
		})
		if all, err := f.repository.referrers(t.Context(), f.image.Digest); len(all) != 2 || all[1].ArtifactType != "page=2" {
			t.Errorf("%q: %v, %v", links, all, err)
		}
	}
}

func TestFallbackTagThatIsNoIndexMeansNoReferrers(t *testing.T) {
	f := newFixture(t)
	f.answer("/manifests/sha256-", func(http.ResponseWriter, *http.Request) {})
	if all, err := f.repository.referrers(t.Context(), f.image.Digest); len(all) > 0 || err != nil {
		t.Error(all, err)
	}
}

func TestUploadKeepsItsLocationAsItIs(t *testing.T) {
	const state = "z=%7e;a&b"
	f := newFixture(t)
	f.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		switch {
		case r.Method == http.MethodHead:
			w.WriteHeader(http.StatusNotFound)
		case r.Method == http.MethodPost:
			w.Header().Set("Location", "/upload?"+state)
		case r.URL.Path == "/upload" && !strings.HasPrefix(r.URL.RawQuery, state+"&digest=sha256"):
			t.Errorf("the query is %s", r.URL.RawQuery)
		}
	})
	empty := Upload{f.layer.Digest, func(context.Context, io.Writer) error { return nil }}
	if err := f.repository.client.Push(t.Context(), f.repository.ref, f.image.Bytes, []Upload{empty}); err != nil {
		t.Error(err)
	}
}

func TestOldSessionsAreDropped(t *testing.T) {
	f := newFixture(t)
	f.repository.client.pulls.Store("old", &session{began: time.Now().Add(-time.Hour)})
	err := f.pull(t.Context())
	if _, kept := f.repository.client.pulls.Load("old"); kept || err != nil {
		t.Errorf("kept: %t; error %v", kept, err)
	}
}

func FuzzNextLink(f *testing.F) {
	f.Add(`<a>; title="b\",<c>", <d>; rel="next"`)
	f.Fuzz(func(t *testing.T, header string) {
		if link := nextLink(header); link != "" && !strings.Contains(header, "<"+link+">") {
			t.Errorf("%q is not a target", link)
		}
	})
}

func FuzzMirror(f *testing.F) {
	f.Add("http://localhost:5000/v2/hub")
	f.Fuzz(func(t *testing.T, mirror string) {
		target, err := Options{Mirror: mirror}.endpoint(Reference{Registry: hub, Repository: "a/b"})
		if err == nil && !strings.HasSuffix(target.repository, "a/b") || err != nil && !fault.Is(err, fault.Usage) {
			t.Error(target, err)
		}
	})
}
