package ledger

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/package-url/packageurl-go"

	"github.com/capbroker/capbroker/internal/wheel"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/workload"
)

// packageTerms spells a package as people name it: with and without its type, its
// namespace or repository, and its version.
func packageTerms(purl string) (terms []string) {
	p, err := packageurl.FromString(purl)
	if err != nil {
		return []string{strings.ToLower(purl)}
	}
	versions := []string{""}
	if p.Version != "" {
		versions = append(versions, "@"+p.Version)
	}
	names := []string{p.Name}
	if p.Namespace != "" {
		names = append(names, p.Namespace+"/"+p.Name)
	}
	if repository := p.Qualifiers.Map()["repository_url"]; repository != "" && p.Type == packageurl.TypeOCI {
		names = append(names, repository)
	}
	for _, name := range names {
		for _, version := range versions {
			if p.Type == packageurl.TypePyPi {
				terms = append(terms, pythonTerm(name+version))
			} else {
				terms = append(terms, strings.ToLower(name+version), strings.ToLower(p.Type+":"+name+version))
			}
		}
	}
	return terms
}

// tagTerms names an image by the tag that was asked for, which its package URL leaves out.
func tagTerms(locator string) []string {
	reference, isImage := strings.CutPrefix(strings.ToLower(locator), "oci:")
	if !isImage {
		return nil
	}
	reference, _, _ = strings.Cut(reference, "@")
	return []string{reference, path.Base(reference), "oci:" + reference}
}

// pythonTerm is one for all spellings of a name, and for 1.0 and 1.0.0.
func pythonTerm(text string) string {
	name, version, pinned := strings.Cut(strings.TrimPrefix(text, "pypi:"), "@")
	name, _, _ = strings.Cut(name, "[")
	if !pinned {
		return "pypi:" + wheel.Normalize(name)
	}
	for strings.HasSuffix(version, ".0") {
		version = strings.TrimSuffix(version, ".0")
	}
	return "pypi:" + wheel.Normalize(name) + "@" + strings.ToLower(version)
}

// wantedPackage reads a name, NAME@VERSION, NAME==VERSION, a locator, a package URL or a wheel's file name.
func wantedPackage(text string) ([]string, error) {
	text = strings.ToLower(strings.ReplaceAll(text, " ", ""))
	if file, err := wheel.ParseFilename(text[strings.LastIndexAny(text, "/:")+1:]); err == nil && !strings.HasPrefix(text, "pkg:") {
		text = "pypi:" + file.Name + "@" + file.Version
	}
	if p, err := packageurl.FromString(text); err == nil {
		text = strings.TrimSuffix(p.Type+":"+strings.TrimPrefix(p.Namespace+"/"+p.Name, "/")+"@"+p.Version, "@")
	}
	if text = strings.Replace(text, "==", "@", 1); strings.ContainsAny(text, "<>=~!,") {
		return nil, errors.New("give a name and at most one version, as in requests or requests==2.32.3; * stands for any text")
	}
	// As in pip, 1.* takes 1 itself.
	return []string{text, pythonTerm(text), pythonTerm(strings.TrimSuffix(text, ".*"))}, nil
}

// Materials gives those of a receipt that the filter's Package or Digest names.
func (f Filter) Materials(r *receipts.Receipt) (named []workload.Material) {
	conditions, _ := Filter{Package: f.Package, Digest: f.Digest}.conditions()
	for _, m := range r.Materials {
		terms := append(packageTerms(m.PURL), string(m.Digest))
		if m.Role == workload.Artifact {
			terms = append(terms, tagTerms(r.Locator)...)
		}
		if slices.ContainsFunc(conditions, func(c condition) bool { return slices.ContainsFunc(terms, c.takes) }) {
			named = append(named, m)
		}
	}
	return named
}
