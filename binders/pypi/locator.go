package pypi

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/opencontainers/go-digest"
	"github.com/package-url/packageurl-go"

	"github.com/capbroker/capbroker/binders/pypi/internal/pep508"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/wheel"
)

// locator is a requirement, perhaps narrowed to one file.
type locator struct {
	pep508.Requirement
	digest   digest.Digest
	filename string
	// path is absolute, for a wheel on this machine.
	path string
}

func parseLocator(text string) (loc locator, err error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(text), ":")
	withoutExtras := rest
	if open := strings.LastIndex(rest, "["); open > 0 && strings.HasSuffix(rest, "]") {
		withoutExtras = rest[:open]
	}
	switch {
	case strings.EqualFold(scheme, "pkg"):
		loc, err = parsePURL(text)
	case strings.Contains(rest, "://"): // not quoted, as it may hold a credential
		return loc, fault.New(fault.Usage, "a pypi locator cannot hold a URL").
			WithHint("download the wheel and give its path, or configure its index")
	case strings.HasSuffix(withoutExtras, ".whl"):
		return parsePath(withoutExtras, rest[len(withoutExtras):])
	case strings.Contains(rest, "/") || strings.HasPrefix(rest, ".") || strings.HasSuffix(rest, ".tar.gz"):
		return loc, fault.New(fault.Unsupported, "%q is not a wheel, and source is never built", rest).
			WithHint("build it with `pip wheel --no-deps`, then give the .whl file")
	default:
		loc, err = parseRequirement(rest)
	}
	if err != nil {
		return loc, fault.New(fault.Usage, "the pypi locator is malformed: %w", err).
			WithHint("write it as pypi:NAME, pypi:NAME@1.2, 'pypi:NAME[EXTRA]>=2,<3' or pypi:./FILE.whl")
	}
	return loc, nil
}

func parseRequirement(text string) (loc locator, err error) {
	if at := strings.LastIndex(text, "@sha256:"); at >= 0 {
		text, loc.digest = text[:at], digest.Digest(strings.ToLower(text[at+1:]))
		if loc.digest.Validate() != nil {
			return loc, errors.New("a SHA-256 digest has 64 hexadecimal digits")
		}
	}
	if strings.Contains(text, ";") {
		return loc, errors.New("a marker has no meaning here")
	}
	if name, version, found := strings.Cut(text, "@"); version == "latest" {
		text = name
	} else if found {
		text = name + "==" + version
	}
	loc.Requirement, err = pep508.Parse(text)
	if err == nil && loc.Direct {
		err = errors.New("it has more than one @VERSION")
	}
	return loc, err
}

func parsePath(path, extras string) (locator, error) {
	identity, err := wheel.ParseFilename(filepath.Base(path))
	if err != nil {
		return locator{}, err
	}
	loc := locator{filename: identity.Filename}
	if loc.Requirement, err = pep508.Parse(identity.Name + extras + "==" + identity.Version); err != nil {
		return loc, fault.New(fault.Usage, "%s: %w", identity.Filename, err)
	}
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome { // no shell expands it after "pypi:"
		path = filepath.Join(os.Getenv("HOME"), rest)
	}
	loc.path, err = filepath.Abs(path)
	return loc, err
}

func parsePURL(text string) (locator, error) {
	parsed, err := packageurl.FromString(strings.TrimSpace(text))
	if err != nil || parsed.Type != packageurl.TypePyPi || parsed.Namespace != "" || parsed.Subpath != "" {
		return locator{}, errors.New("a package URL is pkg:pypi/NAME[@VERSION]")
	}
	requirement, filename := parsed.Name, ""
	if parsed.Version != "" {
		requirement += "@" + parsed.Version
	}
	for _, qualifier := range parsed.Qualifiers {
		switch {
		case qualifier.Key == "file_name":
			filename = qualifier.Value
		case qualifier.Key == "checksum" && strings.HasPrefix(qualifier.Value, "sha256:"):
			requirement += "@" + qualifier.Value
		default: // ignoring one, such as repository_url, could bind another package
			return locator{}, fmt.Errorf("of qualifiers, only file_name and a sha256 checksum are taken, not this %s", qualifier.Key)
		}
	}
	loc, err := parseRequirement(requirement)
	loc.filename = filename
	return loc, err
}

// packageURL names a wheel, and not the index that it came from.
func packageURL(file wheel.Identity) string {
	qualifiers := packageurl.Qualifiers{{Key: "file_name", Value: file.Filename}}
	return packageurl.NewPackageURL(packageurl.TypePyPi, "", file.Name, file.Version, qualifiers, "").ToString()
}
