package pypi

import (
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
)

func TestLocators(t *testing.T) {
	t.Setenv("HOME", "/home/u")
	t.Chdir("/")
	hash, file := digest.FromString("").String(), "A_b-1+cpu-py3-none-any.whl"
	for text, want := range map[string]string{
		"pypi:Foo.Bar_baz[Extra_One]":   "foo-bar-baz[extra-one]",
		"pypi:pyjwt[crypto] >=2, <3":    "pyjwt[crypto]>=2,<3",
		"pypi:a[x]@1.2":                 "a[x]==1.2",
		"pypi:a@latest":                 "a",
		"pypi:a==1@" + hash:             "a==1 " + hash,
		"pypi:a@" + hash:                "a " + hash,
		"pypi:./d [1]/" + file + "[x]":  "a-b[x]==1+cpu " + file + " /d [1]/" + file,
		"pypi:~/" + file:                "a-b==1+cpu " + file + " /home/u/" + file,
		"pkg:pypi/A_b":                  "a-b",
		"pkg:pypi/a@1?checksum=" + hash: "a==1 " + hash,
		"pkg:pypi/a-b@1%2Bcpu?file_name=" + url.QueryEscape(file): "a-b==1+cpu " + file,
	} {
		loc, err := parseLocator(text)
		got := strings.Join(strings.Fields(fmt.Sprintln(loc.String(), loc.digest, loc.filename, loc.path)), " ")
		if err != nil || got != want {
			t.Errorf("%s gives %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestBadLocators(t *testing.T) {
	for _, text := range []string{
		"pypi:", "pypi:a@", "pypi:a=1", "pypi:a@1@2", "pypi:a@sha256:00", "pypi:a; os_name == 'nt'", "pypi:./x.whl", "pypi:./src",
		"pypi:a-1.tar.gz", "pypi:https://u:secret@h/a-1-py3-none-any.whl", "pypi:a @ git+https://u:secret@h/a",
		"pkg:pypi/space/a", "pkg:pypi/a?repository_url=https://u:secret@h",
	} {
		_, err := parseLocator(text)
		if err == nil || fault.From(err).Hint == "" || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: error = %v", text, err)
		}
	}
}

func TestPublicIndexIsSearchedLast(t *testing.T) {
	order, err := searchOrder([]string{"", "https://private.example/simple", "https://extra.example/simple"}, nil)
	if err != nil || len(order) != 3 || order[0].Host != "private.example" || order[1].Host != "extra.example" {
		t.Errorf("order = %v, %v", order, err)
	}
}

func FuzzLocator(f *testing.F) {
	for _, seed := range []string{"pypi:a[b]>=1", "pypi:./a-1-py3-none-any.whl[b]", "pkg:pypi/a@1?file_name=x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if loc, err := parseLocator(text); err == nil && (loc.Name == "" || loc.Direct || strings.ContainsAny(loc.Name, "/.?")) {
			t.Errorf("%q gives %+v", text, loc)
		}
	})
}

func TestPlainHTTPNeedsLoopbackOrATrustedHost(t *testing.T) {
	t.Setenv("PIP_CONFIG_FILE", os.DevNull)
	t.Setenv("PIP_TRUSTED_HOST", "Any.example\none.example:8080")
	for index, allowed := range map[string]bool{
		"https://other.example/simple": true, "http://localhost:8/simple": true, "http://[::1]/simple": true,
		"http://any.example:81/simple": true, "http://one.example:8080/simple": true,
		"http://one.example/simple": false, "http://me:secret@other.example/simple": false,
	} {
		b := &Binder{options: Options{Indexes: []string{index}}}
		settings, err := b.settings()
		if err == nil {
			_, err = b.connect(settings) // it contacts nothing
		}
		if allowed != (err == nil) || err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", index, err)
		}
	}
}
