package index

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/package-url/packageurl-go"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/workload"
)

// ArtifactOf is the material of a valid binding that its locator named.
func ArtifactOf(binding *binder.Binding) workload.Material {
	return binding.Materials[slices.IndexFunc(binding.Materials, func(m workload.Material) bool { return m.Role == workload.Artifact })]
}

// Mined makes a contract, PACKAGE/FUNCTION, for each public function of a binding, or
// only for those called symbol. Nothing is known of their outputs.
func Mined(binding *binder.Binding, locator string, candidates []binder.Candidate, symbol string) (contracts []*Contract) {
	artifact := ArtifactOf(binding)
	named, _ := packageurl.FromString(artifact.PURL)
	group := cmp.Or(slug(strings.TrimSuffix(named.Name, ".wasm")), binding.Substrate)
	taken := map[string]bool{}
	for _, candidate := range candidates {
		wanted := candidate.Public && (candidate.Kind == "function" || candidate.Kind == "export")
		if symbol != "" {
			wanted = candidate.Kind != "script" && (candidate.Symbol == symbol || candidate.Path == symbol)
		}
		summary, _, _ := strings.Cut(strings.TrimSpace(candidate.Doc), "\n\n")
		c := &Contract{
			SpecVersion: SpecVersion, ID: group + "/" + slug(candidate.Symbol), Version: semantic(named.Version), Name: candidate.Symbol,
			Description: cmp.Or(strings.Join(strings.Fields(summary), " "), candidate.Path+" of "+group),
			Input:       candidate.InputSchema, Effects: binding.Authority.Effects, Tags: []string{group},
			Metadata: Metadata{Locator: locator, Symbol: candidate.Path, Digest: artifact.Digest},
		}
		if taken[c.ID] {
			c.ID = group + "/" + slug(candidate.Path)
		}
		if wanted && !taken[c.ID] && c.Validate() == nil {
			taken[c.ID] = true
			contracts = append(contracts, c)
		}
	}
	return contracts
}

func slug(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}), "-")
}

// semantic keeps a package's first three numbers, and anything more as build metadata.
func semantic(version string) string {
	release := version[:len(version)-len(strings.TrimLeft(version, "0123456789."))]
	numbers := append(strings.Split(strings.TrimSuffix(release, "."), "."), "", "")[:3]
	for i, number := range numbers {
		numbers[i] = cmp.Or(strings.TrimLeft(number, "0"), "0")
	}
	core := strings.Join(numbers, ".")
	if release == version && strings.Count(version, ".") < 3 || release == "" {
		return core
	}
	return core + "+" + slug(version)
}
