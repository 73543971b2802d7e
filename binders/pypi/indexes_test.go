package pypi_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/wheeltest"
)

func TestEveryKindOfIndexResolvesTheSame(t *testing.T) {
	for _, kind := range []string{"json", "html", "json metadata", "html metadata", "json metadata missing", "html no-ranges"} {
		t.Run(kind, func(t *testing.T) {
			large, loser := fresh(t, "Lib.One", "2.1+cpu", "leaf"), fresh(t, "app", "2", "absent")
			large.Files = map[string]string{"lib.so": strings.Repeat("x", 2<<20)}
			large.RequiresPython = ">=3,<4"
			index := &wheeltest.Index{HTML: strings.Contains(kind, "html"), Metadata: strings.Contains(kind, "metadata")}
			index.Add(fresh(t, "app", "1", "lib_one==2.1"), loser, large, fresh(t, "leaf", "1"))
			s := newSite(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
				if strings.Contains(kind, "no-ranges") {
					r.Header.Del("Range")
				}
				if strings.Contains(kind, "missing") && strings.HasSuffix(r.URL.Path, ".metadata") {
					http.NotFound(w, r)
					return
				}
				index.ServeHTTP(w, r)
			}))
			binding := s.bind(t, describing("pypi:app"))
			const purl = "pkg:pypi/lib-one@2.1%2Bcpu?file_name=Lib.One-2.1%2Bcpu-py3-none-any.whl"
			if got := closureOf(binding); got != "1 leaf==1 lib-one==2.1+cpu" || binding.Materials[2].PURL != purl || !s.Host.Has(large.Digest()) {
				t.Errorf("closure = %s, materials = %v", got, binding.Materials)
			}
			if strings.HasSuffix(kind, "metadata") && slices.Contains(index.Requests(), "/files/"+loser.Filename()) {
				t.Error("a wheel was downloaded only for its metadata")
			}
		})
	}
}

func TestFolderListingWithNoHashes(t *testing.T) {
	app := fresh(t, "app", "1")
	s := newSite(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".whl") {
			_, _ = w.Write(app.Bytes())
			return
		}
		fmt.Fprintf(w, `<html><a href="app-2.tar.gz">source</a><a href="%s">wheel</a>`, app.Filename())
	}))
	if got := s.bind(t, describing("pypi:app")).ImmutableArtifact; got != "pypi:app==1@"+app.Digest().String() {
		t.Errorf("ImmutableArtifact = %s", got)
	}
	s.refuses(t, describing("pypi:app==1@"+fresh(t, "app", "1").Digest().String()), fault.Integrity, app.Filename())
}

func TestLiesAreRefused(t *testing.T) {
	for lieIn, says := range map[string]string{".whl": "sha256:", ".metadata": "metadata for"} {
		app := fresh(t, "app", "1", "hidden")
		altered := app
		altered.Requires = nil
		lies := map[string]string{".whl": string(altered.Bytes()), ".metadata": altered.Metadata()}
		index := &wheeltest.Index{Metadata: lieIn == ".metadata"}
		index.Add(app)
		s := newSite(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, lieIn) {
				_, _ = io.WriteString(w, lies[lieIn])
				return
			}
			index.ServeHTTP(w, r)
		}))
		s.refuses(t, describing("pypi:app"), fault.Integrity, says)
		if s.Host.Has(altered.Digest()) {
			t.Error("the altered wheel was stored")
		}
	}
}

func TestCredentialsGoToTheirOriginOnly(t *testing.T) {
	const secret = "s3cret"
	files := &wheeltest.Index{}
	elsewhere := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("credentials reached another origin")
		}
		files.ServeHTTP(w, r)
	})
	private := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch user, password, _ := r.BasicAuth(); {
		case user != "me" || password != secret+"/@":
			w.WriteHeader(http.StatusUnauthorized)
		case strings.HasPrefix(r.URL.Path, "/files/"):
			http.Redirect(w, r, strings.TrimSuffix(elsewhere, "/simple")+r.URL.Path, http.StatusFound)
		default:
			files.ServeHTTP(w, r)
		}
	})
	withLogin := strings.Replace(private, "//", "//me:"+secret+"%2F%40@", 1)
	for name, configure := range map[string]func(*testing.T) site{
		"option":   func(t *testing.T) site { return newSite(t, withLogin) },
		"variable": func(t *testing.T) site { defer t.Setenv("PIP_INDEX_URL", withLogin); return newSite(t) },
		"file": func(t *testing.T) site {
			defer t.Setenv("PIP_CONFIG_FILE", writeFile(t, "pip.conf", "[global]\nindex-url = "+withLogin))
			return newSite(t)
		},
		"netrc": func(t *testing.T) site {
			defer t.Setenv("NETRC", writeFile(t, "netrc", "machine 127.0.0.1 login me password "+secret+"/@"))
			return newSite(t, private)
		},
	} {
		t.Run(name, func(t *testing.T) {
			files.Add(fresh(t, "app", "1"))
			s := configure(t)
			stamp, _ := s.binder.Stamp(describing("pypi:app"))
			_, missing := s.try(t, describing("pypi:absent"))
			shown, _ := json.Marshal([]any{s.bind(t, describing("pypi:app")), stamp, missing})
			if strings.Contains(string(shown), secret) || !fault.Is(missing, fault.NotFound) {
				t.Errorf("shown: %s", shown)
			}
		})
	}
	for code, index := range map[fault.Code]string{
		fault.Unauthorized: strings.Replace(withLogin, "me:", "you:", 1),
		fault.Usage:        strings.Replace(withLogin, "%2F", "/", 1),
	} {
		_, err := newSite(t, index, elsewhere).try(t, describing("pypi:app"))
		if !fault.Is(err, code) || strings.Contains(err.Error(), secret) {
			t.Errorf("error = %v, want %s", err, code)
		}
	}
}

func TestPrivateCA(t *testing.T) {
	index := &wheeltest.Index{}
	index.Add(fresh(t, "app", "1"))
	server := httptest.NewTLSServer(index)
	defer server.Close()
	s := newSite(t, server.URL+"/simple")
	s.refuses(t, describing("pypi:app"), fault.Unavailable, "certificate")
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	t.Setenv("PIP_CONFIG_FILE", writeFile(t, "pip.conf", "[global]\ncert = "+writeFile(t, "ca.pem", string(certificate))))
	s.bind(t, describing("pypi:app"))
}

func TestProxy(t *testing.T) {
	stopped := wheeltest.Serve(t)
	stopped.Close()
	s := newSite(t, stopped.URL)
	s.refuses(t, describing("pypi:app"), fault.Unavailable, "127.0.0.1")
	t.Setenv("PIP_PROXY", wheeltest.Serve(t, fresh(t, "app", "1")).URL)
	s.bind(t, describing("pypi:app"))
}

func TestFirstIndexWithTheNameWins(t *testing.T) {
	s := newSite(t)
	t.Setenv("PIP_INDEX_URL", wheeltest.Serve(t, fresh(t, "app", "1", "lib")).URL)
	t.Setenv("PIP_EXTRA_INDEX_URL", wheeltest.Serve(t, fresh(t, "app", "99"), fresh(t, "lib", "2")).URL)
	if got := closureOf(s.bind(t, describing("pypi:app"))); got != "1 lib==2" {
		t.Errorf("closure = %s", got)
	}
	t.Setenv("PIP_NO_INDEX", "1")
	s.refuses(t, describing("pypi:app"), fault.Usage, "no-index")
}

func TestYankedIsSkippedUnlessPinned(t *testing.T) {
	withdrawn := fresh(t, "app", "2")
	withdrawn.Yanked = true
	index := wheeltest.Serve(t, fresh(t, "app", "1"), withdrawn)
	index.HTML = true // where the reason is empty
	s := newSite(t, index.URL)
	for _, c := range [][2]string{{"pypi:app", "1"}, {"pypi:app@" + withdrawn.Digest().String(), "2"}, {"pypi:app@2.0", "2"}} {
		binding := s.bind(t, describing(c[0]))
		if got := closureOf(binding); got != c[1] || strings.Contains(fmt.Sprint(binding.Metadata["warnings"]), "yanked") != (got == "2") {
			t.Errorf("%s gives %s, with the warnings %v", c[0], got, binding.Metadata["warnings"])
		}
		if got := closureOf(s.bind(t, binder.Request{Locator: "pypi:app", Describe: true, Offline: true})); got != "1" {
			t.Errorf("after %s, the stored wheels give %s", c[0], got)
		}
	}
}

func TestProjectStatus(t *testing.T) {
	app, index := fresh(t, "app", "1"), &wheeltest.Index{HTML: true}
	index.Add(app)
	with := func(status string) site {
		return newSite(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
			if strings.HasPrefix(r.URL.Path, "/simple/") {
				fmt.Fprintf(w, `<meta name="pypi:project-status" content="%s">`, status)
			}
			index.ServeHTTP(w, r)
		}))
	}
	with("quarantined").refuses(t, describing("pypi:app"), fault.NotFound, "quarantined")
	s := with("archived")
	for _, req := range []binder.Request{describing("pypi:app"), pinned("pypi:app", app)} {
		if warnings := fmt.Sprint(s.bind(t, req).Metadata["warnings"]); warnings != "[app is archived]" {
			t.Errorf("warnings = %s", warnings)
		}
	}
}

func TestDescribingLeavesLargeDependencies(t *testing.T) {
	large := wheeltest.Wheel{Name: "large", Files: map[string]string{"blob": strings.Repeat("x", 33<<20), "hook.pth": "import os"}}
	s := newSite(t, wheeltest.Serve(t, fresh(t, "app", "1", "large")).URL, wheeltest.Serve(t, large).URL)
	req := describing("pypi:app")
	for range 2 {
		binding := s.bind(t, req)
		if s.Host.Has(binding.Materials[1].Digest) || fmt.Sprint(binding.Metadata["runsCodeAtStartup"]) != "[large==1.0: hook.pth]" {
			t.Errorf("stored, or not examined: %v", binding.Metadata)
		}
		req = binder.Request{Locator: req.Locator, Describe: true, Pins: binding.Materials}
	}
}
