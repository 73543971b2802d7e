package wasm

import (
	"cmp"
	"net/url"
	"path"
	"strings"

	"github.com/opencontainers/go-digest"
	"github.com/package-url/packageurl-go"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/fetch"
	"github.com/capbroker/capbroker/internal/ociclient"
)

const forms = "write wasm:./FILE, wasm:https://URL or wasm:HOST/REPOSITORY:TAG"

// locator has one of path, url and ref.
type locator struct {
	path string
	url  *url.URL
	ref  ociclient.Reference
	// pin is the module's digest or, in a registry, that of a manifest.
	pin digest.Digest
}

func parseLocator(text string) (loc locator, err error) {
	rest, ok := strings.CutPrefix(text, scheme+":")
	if !ok || rest == "" {
		return loc, fault.New(fault.Usage, "the locator names no WASM module").WithHint(forms)
	}
	if loc.pin, rest, err = cutPin(rest); err != nil {
		return loc, err
	}
	host, _, hasFolder := strings.Cut(rest, "/")
	hasHost := hasFolder && (strings.Index(host, ".") > 0 || host == "localhost")
	switch {
	case strings.Contains(rest, "://"):
		loc.url, err = parseURL(rest)
	// A repository may be called x.wasm, and a receipt names it with a pin and no tag.
	case isPath(rest) && (loc.pin == "" || !hasHost):
		loc.path = rest
	// What may be a mistyped path is not sent to Docker Hub.
	case loc.pin != "" || strings.Contains(rest, ":") || hasHost:
		loc.ref, err = ociclient.ParseReference(rest)
	default:
		err = fault.New(fault.Usage, "%q could be a file or a repository", rest).
			WithHint("write wasm:./%s for a file, or add a :TAG", rest)
	}
	return loc, err
}

// cutPin takes off "@sha256:…", or "#sha256=…" as download links have it.
func cutPin(text string) (pin digest.Digest, rest string, err error) {
	for _, marker := range []string{"@sha256:", "#sha256="} {
		if at := strings.LastIndex(text, marker); at >= 0 {
			pin = digest.NewDigestFromEncoded(digest.SHA256, strings.ToLower(text[at+len(marker):]))
			if pin.Validate() != nil {
				return "", "", fault.New(fault.Usage, "the locator's digest is not 64 hex digits").WithHint("end the locator with %sDIGEST", marker)
			}
			return pin, text[:at], nil
		}
	}
	return "", text, nil
}

func isPath(text string) bool {
	return strings.HasPrefix(text, "/") || strings.HasPrefix(text, ".") ||
		strings.EqualFold(path.Ext(text), ".wasm") && !strings.Contains(text, ":")
}

func parseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" {
		// The parser's own message would repeat a password.
		return nil, fault.New(fault.Usage, "the locator's URL is not a valid https one").WithHint(forms)
	}
	if u.Scheme == "http" && !fetch.IsLoopback(u.Hostname()) {
		return nil, fault.New(fault.Usage, "%s is plain HTTP, which only loopback may use", fetch.Redact(u)).
			WithHint("use https, or download the file and name that")
	}
	return u, nil
}

// name is how the module is recorded: no folder of the host, credential or tag.
func (l locator) name() string {
	switch {
	case l.url != nil:
		return fetch.Redact(l.url)
	case l.path == "":
		return l.ref.Name()
	case isPath(l.base()):
		return l.base()
	}
	return "./" + l.base()
}

func (l locator) base() string {
	if l.url != nil {
		return cmp.Or(strings.Trim(path.Base(l.url.Path), "/."), "module")
	}
	return path.Base(cmp.Or(l.path, l.ref.Repository))
}

// program is argv[0].
func (l locator) program() string { return cmp.Or(strings.TrimSuffix(l.base(), ".wasm"), "module") }

func (l locator) purl(d digest.Digest) string {
	if l.path == "" && l.url == nil {
		return l.ref.PURL(d)
	}
	purl := packageurl.PackageURL{Type: packageurl.TypeGeneric, Name: l.base(), Version: d.String()}
	if l.url != nil {
		purl.Qualifiers = packageurl.Qualifiers{{Key: "download_url", Value: l.name()}}
	}
	return purl.ToString()
}
