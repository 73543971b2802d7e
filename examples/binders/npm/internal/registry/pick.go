package registry

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/capbroker/capbroker/examples/binders/npm/internal/manifest"
	"github.com/capbroker/capbroker/fault"
)

const maxPackument = 128 << 20

// packument is a registry's list of the releases of one package.
type packument struct {
	name string
	tags map[string]string
	// newestFirst lists the keys of releases.
	newestFirst []string
	releases    map[string]*manifest.Manifest
}

// readPackument keeps only what installing needs. A whole packument can be tens of megabytes of READMEs.
func readPackument(name string, text io.Reader) (*packument, error) {
	var document struct {
		Tags     map[string]string `json:"dist-tags"`
		Versions map[string]json.RawMessage
	}
	if err := json.NewDecoder(text).Decode(&document); err != nil {
		return nil, fault.New(fault.Unavailable, "the registry's answer for %s is not a list of releases", name).
			WithHint("check that the registry's URL is that of its npm API")
	}
	p := &packument{name: name, tags: document.Tags, releases: map[string]*manifest.Manifest{}}
	for version, text := range document.Versions {
		if release, err := manifest.Parse(text); err == nil && manifest.IsVersion(version) {
			release.Name, release.Version = name, version
			p.releases[version] = release
		}
	}
	p.newestFirst = slices.Sorted(maps.Keys(p.releases))
	slices.SortStableFunc(p.newestFirst, func(a, b string) int { return manifest.Compare(b, a) })
	return p, nil
}

func (c *Client) packument(ctx context.Context, name string) (*packument, error) {
	load, _ := c.packuments.LoadOrStore(name, sync.OnceValues(func() (p *packument, err error) {
		base := c.config.For(name)
		err = c.get(ctx, request{
			what: name, base: base, address: beneath(base, "", name), limit: maxPackument,
			accept: "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8",
		}, func(body io.Reader) (err error) {
			p, err = readPackument(name, body)
			return err
		})
		return p, err
	}))
	return load.(func() (*packument, error))()
}

// beneath escapes the slash of a scoped name, as registries expect.
func beneath(base *url.URL, folder, name string) *url.URL {
	address := *base
	address.Path, address.RawPath = base.Path+folder+name, base.EscapedPath()+folder+strings.Replace(name, "/", "%2f", 1)
	return &address
}

// Pick chooses the release that npm would for a spec.
func (c *Client) Pick(ctx context.Context, spec manifest.Spec, platform manifest.Platform) (*manifest.Manifest, error) {
	p, err := c.packument(ctx, spec.Package)
	if err != nil {
		return nil, err
	}
	return p.pick(spec, platform)
}

// pick prefers a release that supports the platform's Node, then one that is
// not deprecated, then the one tagged "latest", then the newest.
func (p *packument) pick(spec manifest.Spec, platform manifest.Platform) (*manifest.Manifest, error) {
	const flawless = 3
	merit := func(release *manifest.Manifest) (points int) {
		if platform.Supports(release) {
			points += 2
		}
		if release.Deprecated == "" {
			points++
		}
		return points
	}
	if tagged := p.releases[p.tags[spec.Text]]; spec.IsTag() && tagged != nil {
		return tagged, nil
	}
	if latest := p.releases[p.tags["latest"]]; !spec.IsTag() && latest != nil && spec.Allows(latest) && merit(latest) == flawless {
		return latest, nil
	}
	var best *manifest.Manifest
	for _, version := range p.newestFirst {
		if release := p.releases[version]; spec.Includes(version) && (best == nil || merit(release) > merit(best)) {
			if best = release; merit(best) == flawless {
				break
			}
		}
	}
	if best == nil {
		return nil, fault.New(fault.NotFound, "%s has no release for %q", p.name, spec.Text).
			WithHint("its newest are %s, and its tags are %.200s",
				strings.Join(p.newestFirst[:min(3, len(p.newestFirst))], ", "), strings.Join(slices.Sorted(maps.Keys(p.tags)), ", "))
	}
	return best, nil
}
