package ociclient

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/fault"
)

const (
	hex       = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	anyDigest = "sha256:" + hex
)

var references = map[string]string{
	"busybox":                          "docker.io/library/busybox:latest",
	"busybox:1.36":                     "docker.io/library/busybox:1.36",
	"team/app:V_1":                     "docker.io/team/app:V_1",
	"index.docker.io/busybox":          "docker.io/library/busybox:latest",
	"registry-1.docker.io/busybox":     "docker.io/library/busybox:latest",
	"Reg.Example:5000/a/b__c/d-e":      "reg.example:5000/a/b__c/d-e:latest",
	"Registry-1.docker.io.:0443/app":   "docker.io/library/app:latest",
	"localhost/app":                    "localhost/app:latest",
	"[::1]:5000/app:1":                 "[::1]:5000/app:1",
	"busybox@" + anyDigest:             "docker.io/library/busybox@" + anyDigest,
	"reg.example:1/app:2@" + anyDigest: "reg.example:1/app:2@" + anyDigest,
}

func TestParseReference(t *testing.T) {
	for text, want := range references {
		if ref, err := ParseReference(text); err != nil || ref.String() != want {
			t.Errorf("%s: got %s, %v; want %s", text, ref, err, want)
		}
	}
	for _, text := range []string{
		"", "Busybox", "busybox:", "busy box", "busybox:..", "reg.example/", "reg.example/a/../b", "reg.example//a", ":5000/app",
		"busybox@", "busybox@sha256:abc", "busybox@sha256:" + strings.ToUpper(hex), "busybox@sha512:" + hex + hex,
		"https://me:secret@reg.example/app", "me:secret@reg.example/app", "me:secret@reg.example",
	} {
		if ref, err := ParseReference(text); !fault.Is(err, fault.Usage) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %s, %v", text, ref, err)
		}
	}
}

func TestOriginHasOneSpelling(t *testing.T) {
	for text, want := range map[string]string{
		"reg.example.:443/a": "reg.example", "reg.example:0443/a": "reg.example", "reg.example.:05000/a": "reg.example:5000",
		"[0:0::1]:443/a": "[::1]", "index.docker.io:443/a": hub,
	} {
		if ref, err := ParseReference(text); err != nil || ref.Origin().Host != want {
			t.Errorf("%s: got %v, %v; want %s", text, ref.Origin(), err, want)
		}
	}
}

func TestParsePURL(t *testing.T) {
	for text, want := range map[string]string{
		"pkg:docker/busybox@1.36": "docker.io/library/busybox:1.36",
		"pkg:docker/team/app":     "docker.io/team/app:latest",
		"pkg:docker/busybox@1.36?repository_url=https://hub.docker.com":       "docker.io/library/busybox:1.36",
		"pkg:docker/busybox@1.36?digest=" + anyDigest:                         "docker.io/library/busybox:1.36@" + anyDigest,
		"pkg:docker/team/app@" + anyDigest + "?repository_url=reg.example":    "reg.example/team/app@" + anyDigest,
		"pkg:oci/app@sha256%3A" + hex + "?repository_url=reg.example/x/app":   "reg.example/x/app@" + anyDigest,
		"pkg:oci/app@" + anyDigest + "?repository_url=reg.example/x&tag=2":    "reg.example/x/app:2@" + anyDigest,
		"pkg:oci/app?repository_url=https://reg.example:5000/app/&tag=stable": "reg.example:5000/app:stable",
	} {
		if ref, _, err := ParsePURL(text); err != nil || ref.String() != want {
			t.Errorf("%s: got %s, %v; want %s", text, ref, err, want)
		}
	}
}

func FuzzReference(f *testing.F) {
	for text := range references {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _, _ = ParsePURL("pkg:oci/" + text)
		ref, err := ParseReference(text)
		if err != nil {
			return
		}
		if again, err := ParseReference(ref.String()); again != ref {
			t.Errorf("%s reads back as %s, %v", ref, again, err)
		}
		ref.Tag, ref.Digest = "", digest.Digest(anyDigest)
		if again, _, err := ParsePURL(ref.PURL(ref.Digest)); again != ref {
			t.Errorf("%s reads back as %s, %v", ref.PURL(ref.Digest), again, err)
		}
	})
}

func TestEndpoint(t *testing.T) {
	listed := []string{"lab.example:5000", "http://all.example/"}
	for _, c := range []struct {
		mirror, reference string
		want              endpoint
	}{
		{"", "busybox", endpoint{"index.docker.io", "library/busybox", false}},
		{"m.example", "busybox", endpoint{"m.example", "library/busybox", false}},
		{"m.example", "reg.example/app", endpoint{"reg.example", "app", false}},
		{"127.0.0.1:5000/hub/", "team/app", endpoint{"127.0.0.1:5000", "hub/team/app", true}},
		{"https://localhost/v2/", "team/app", endpoint{"localhost", "team/app", false}},
		{"http://lab.example:5000/v2/hub", "team/app", endpoint{"lab.example:5000", "hub/team/app", true}},
		{"", "127.8.9.1/app", endpoint{"127.8.9.1", "app", true}},
		{"", "[::1]:5000/app", endpoint{"[::1]:5000", "app", true}},
		{"", "all.example:81/app", endpoint{"all.example:81", "app", true}},
		{"", "lab.example:5001/app", endpoint{"lab.example:5001", "app", false}},
		{"", "192.168.1.1:5000/app", endpoint{"192.168.1.1:5000", "app", false}},
		{"", "printer.local/app", endpoint{"printer.local", "app", false}},
		{"", "a.localhost/app", endpoint{"a.localhost", "app", false}},
		{"", "127.0.0.1.example/app", endpoint{"127.0.0.1.example", "app", false}},
	} {
		ref, _ := ParseReference(c.reference)
		if got, err := (Options{c.mirror, listed}).endpoint(ref); got != c.want {
			t.Errorf("%s with mirror %q: got %v, %v", c.reference, c.mirror, got, err)
		}
	}
	for _, mirror := range []string{"http://m.example", "ftp://m.example", "me:secret@m.example", "/path"} {
		_, err := Options{Mirror: mirror}.endpoint(Reference{Registry: hub})
		if !fault.Is(err, fault.Usage) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", mirror, err)
		}
	}
}

// noNetwork answers every request with errDialled.
type noNetwork struct{}

var errDialled = errors.New("dialled")

func (noNetwork) RoundTrip(*http.Request) (*http.Response, error) { return nil, errDialled }

func TestHTTPGuard(t *testing.T) {
	guard := httpGuard{noNetwork{}, Options{InsecureRegistries: []string{"lab.example"}}, endpoint{host: "localhost:1"}}
	for address, want := range map[string]error{
		"https://10.0.0.1":   errDialled,
		"http://10.0.0.1":    errPlainHTTP,
		"http://lab.example": errDialled,
		"http://localhost:2": errDialled,
		"http://localhost:1": errPlainHTTP,
	} {
		u, _ := url.Parse(address)
		if _, err := guard.RoundTrip(&http.Request{URL: u}); !errors.Is(err, want) { //nolint:bodyclose // there is no response
			t.Errorf("%s: got %v, want %v", address, err, want)
		}
	}
}
