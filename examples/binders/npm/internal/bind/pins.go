package bind

import (
	"cmp"
	"slices"

	"github.com/git-pkgs/purl"
	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/examples/binders/npm/internal/manifest"
	"github.com/capbroker/capbroker/examples/binders/npm/internal/tree"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/workload"
)

// pathQualifier holds a package's folder, if that is not node_modules/NAME. With it, pins alone give the tree.
const pathQualifier = "install_path"

func usualPath(name string) string { return "node_modules/" + name }

func purlOf(release *manifest.Manifest, at string) string {
	p := purl.MakePURL("npm", release.Name, release.Version)
	if at != usualPath(release.Name) {
		p = p.WithQualifier(pathQualifier, at)
	}
	return p.String()
}

// parsePURL gives nil for a material that is not an npm package.
func parsePURL(text string) (release *manifest.Manifest, at string) {
	p, err := purl.Parse(text)
	if err != nil || p.Type != "npm" || !manifest.IsName(p.FullName()) || !manifest.IsVersion(p.Version) {
		return nil, ""
	}
	return &manifest.Manifest{Name: p.FullName(), Version: p.Version}, cmp.Or(p.Qualifier(pathQualifier), usualPath(p.FullName()))
}

// tarballsIn gives the digests of the tarballs among materials, by NAME@VERSION.
func tarballsIn(materials []workload.Material) map[string]digest.Digest {
	tarballs := map[string]digest.Digest{}
	for _, material := range materials {
		if release, _ := parsePURL(material.PURL); release != nil && material.Role == workload.Source && material.Digest.Validate() == nil {
			tarballs[release.String()] = material.Digest
		}
	}
	return tarballs
}

// restore lays out the packages that pins name. Settling the tree later shows whether they belong there.
func restore(project *tree.Node, pins []workload.Material) ([]*install, error) {
	tarballs := tarballsIn(pins)
	var installs []*install
	for _, pin := range pins {
		if pin.Role != workload.Artifact && pin.Role != workload.Dependency {
			continue
		}
		release, at := parsePURL(pin.PURL)
		if release == nil || tarballs[release.String()] == "" {
			return nil, fault.New(fault.NotLocked, "the pin %.200q is not an npm package with its tarball", pin.PURL)
		}
		installs = append(installs, &install{Node: &tree.Node{Manifest: release}, at: at, pinned: tarballs[release.String()]})
	}
	if len(installs) == 0 || len(installs) > tree.MaxPackages {
		return nil, fault.New(fault.NotLocked, "the pins name %d packages", len(installs))
	}
	slices.SortFunc(installs, func(a, b *install) int { return cmp.Compare(a.at, b.at) })
	for _, i := range installs {
		var err error
		if i.Node, err = project.Insert(i.at, i.Manifest); err != nil {
			return nil, err
		}
	}
	return installs, nil
}
