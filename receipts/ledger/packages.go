package ledger

import (
	"cmp"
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
	if p.Type == packageurl.TypePyPi {
		// As in pip, a version with no local part takes each that has one. A pattern needs the version as it is spelt.
		public, _, _ := strings.Cut(p.Version, "+")
		name := pythonTerm(p.Name)
		return []string{name, name + "@" + strings.ToLower(p.Version), name + "@" + pythonVersion(p.Version), name + "@" + pythonVersion(public)}
	}
	names := []string{p.Name}
	if p.Namespace != "" {
		names = append(names, p.Namespace+"/"+p.Name)
	}
	if repository := p.Qualifiers.Map()["repository_url"]; repository != "" && p.Type == packageurl.TypeOCI {
		_, within, _ := strings.Cut(repository, "/")
		names = append(names, repository, within, strings.Replace(repository, "docker.io/library/", "docker.io/", 1))
	}
	for _, name := range names {
		for _, spelling := range []string{name, strings.TrimSuffix(name+"@"+p.Version, "@")} {
			terms = append(terms, strings.ToLower(spelling), strings.ToLower(p.Type+":"+spelling))
		}
	}
	return terms
}

// tagTerms names an image by the tag that was asked for, which its package URL leaves
// out. It is given the terms of that URL.
func tagTerms(locator string, spellings []string) (terms []string) {
	reference, isImage := strings.CutPrefix(strings.ToLower(locator), "oci:")
	if !isImage {
		return nil
	}
	reference, _, pinned := strings.Cut(reference, "@")
	terms = []string{reference, path.Base(reference), "oci:" + reference}
	_, tag, tagged := strings.Cut(path.Base(reference), ":")
	for _, name := range spellings {
		if (tagged || !pinned) && !strings.Contains(name, "@") {
			terms = append(terms, name+":"+cmp.Or(tag, "latest"))
		}
	}
	return terms
}

// pythonTerm is one for all spellings of a name and its version.
func pythonTerm(text string) string {
	name, version, pinned := strings.Cut(strings.TrimPrefix(text, "pypi:"), "@")
	name, _, _ = strings.Cut(name, "[")
	if !pinned {
		return "pypi:" + wheel.Normalize(name)
	}
	return "pypi:" + wheel.Normalize(name) + "@" + pythonVersion(version)
}

// pythonVersion is one for 1.0 and v1.0.0, for 2024.02 and 2024.2, and for 1.0.0-RC.1 and 1rc1.
func pythonVersion(version string) string {
	if version = strings.TrimPrefix(strings.ToLower(version), "v"); strings.Contains(version, "*") {
		return version
	}
	suffix := strings.TrimLeft(version, "0123456789.")
	numbers := strings.Split(strings.TrimSuffix(version, suffix), ".")
	for i, number := range numbers {
		numbers[i] = cmp.Or(strings.TrimLeft(number, "0"), "0")
	}
	for len(numbers) > 1 && numbers[len(numbers)-1] == "0" {
		numbers = numbers[:len(numbers)-1]
	}
	if len(suffix) > 1 && suffix[0] == '-' && strings.Trim(suffix[1:], "0123456789") == "" {
		suffix = "post" + suffix
	}
	return strings.Join(numbers, ".") + strings.NewReplacer("-", "", "_", "", ".", "", "alpha", "a", "beta", "b").Replace(suffix)
}

// wantedPackage reads a name, NAME@VERSION, NAME==VERSION, a locator, a package URL or a wheel's file name.
func wantedPackage(text string) ([]string, error) {
	parts := strings.Fields(strings.ToLower(text))
	text = strings.Join(parts, "")
	if file, err := wheel.ParseFilename(text[strings.LastIndexAny(text, "/:")+1:]); err == nil && !strings.HasPrefix(text, "pkg:") {
		text, parts = "pypi:"+file.Name+"@"+file.Version, nil
	}
	if p, err := packageurl.FromString(text); err == nil {
		text = strings.TrimSuffix(p.Type+":"+strings.TrimPrefix(p.Namespace+"/"+p.Name, "/")+"@"+p.Version, "@")
	}
	exact := strings.Contains(text, "==")
	text = strings.Replace(text, "==", "@", 1)
	version := ""
	if at := strings.LastIndex(text, "@"); at > 0 && text[at-1] != ':' {
		version = text[at+1:]
	}
	isArchive := slices.ContainsFunc([]string{".whl", ".tar.gz", ".tgz"}, func(end string) bool { return strings.HasSuffix(text, end) })
	if isArchive || strings.ContainsAny(text, "<>=~!,^|;") || strings.HasSuffix(text, "@") || version == "latest" || len(parts) > 1 && version == "" {
		return nil, errors.New("give a name and at most one version, as in requests or requests==2.32.3; * stands for any text")
	}
	if strings.HasSuffix(version, ".x") {
		text = strings.TrimSuffix(strings.TrimSuffix(text, ".x"), ".x") + ".*"
	}
	// As in pip, 1.* takes 1 itself.
	terms := []string{text, pythonTerm(text), pythonTerm(strings.TrimSuffix(text, ".*"))}
	// As in npm, lodash@4 takes 4.17.21.
	if !exact && version != "" && strings.Count(version, ".") < 2 && strings.Trim(version, "0123456789.") == "" && !strings.HasPrefix(text, "pypi:") {
		terms = append(terms, text+".*")
	}
	return terms, nil
}

// Materials gives those of a receipt that the filter's Package or Digest names.
func (f Filter) Materials(r *receipts.Receipt) (named []workload.Material) {
	conditions, _ := Filter{Package: f.Package, Digest: f.Digest}.conditions()
	for _, m := range r.Materials {
		terms := packageTerms(m.PURL)
		if m.Role == workload.Artifact {
			terms = append(terms, tagTerms(r.Locator, terms)...)
		}
		terms = append(terms, string(m.Digest))
		if slices.ContainsFunc(conditions, func(c condition) bool { return slices.ContainsFunc(terms, c.takes) }) {
			named = append(named, m)
		}
	}
	return named
}
