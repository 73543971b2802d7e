package oci

import (
	"cmp"
	"path"
	"runtime"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/capbroker/capbroker/fault"
)

// platform is normalized: an architecture has Go's name, and the baseline
// variant of amd64 and arm64 is empty.
type platform struct{ os, arch, variant string }

// parsePlatform reads "os/arch[/variant]". The default is Linux on this CPU.
func parsePlatform(text string) (platform, error) {
	parts := strings.Split(cmp.Or(text, "linux/"+runtime.GOARCH), "/")
	if len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
		return platform{}, fault.New(fault.Usage, "%q is not a platform", text).
			WithHint("write OS/ARCH[/VARIANT], as in linux/arm64")
	}
	p := normalize(ocispec.Platform{OS: parts[0], Architecture: parts[1], Variant: strings.Join(parts[2:], "")})
	if p.os != "linux" {
		return platform{}, fault.New(fault.Unsupported, "only Linux images run, not %s", p).
			WithHint("ask for linux/%s", runtime.GOARCH)
	}
	return p, nil
}

func normalize(declared ocispec.Platform) platform {
	p := platform{strings.ToLower(declared.OS), strings.ToLower(declared.Architecture), strings.ToLower(declared.Variant)}
	if p.variant != "" && '0' <= p.variant[0] && p.variant[0] <= '9' {
		p.variant = "v" + p.variant
	}
	switch p.arch {
	case "x86_64", "x86-64":
		p.arch = "amd64"
	case "aarch64":
		p.arch = "arm64"
	case "i386":
		p.arch = "386"
	case "arm":
		p.variant = cmp.Or(p.variant, "v7")
	}
	if p.arch == "amd64" && p.variant == "v1" || p.arch == "arm64" && p.variant == "v8" {
		p.variant = ""
	}
	return p
}

func (p platform) String() string { return path.Join(p.os, p.arch, p.variant) }

func (p platform) sameMachine(other platform) bool { return p.os == other.os && p.arch == other.arch }

// choose returns the entries that p can run and that are nearest to it: a CPU
// runs what was built for an earlier variant.
func (p platform) choose(entries []ocispec.Descriptor) []ocispec.Descriptor {
	var best []ocispec.Descriptor
	var nearest string
	for _, entry := range entries {
		if entry.Platform == nil {
			continue
		}
		built := normalize(*entry.Platform)
		if !p.sameMachine(built) || built.variant > p.variant || built.variant < nearest {
			continue
		}
		if built.variant > nearest {
			best, nearest = nil, built.variant
		}
		best = append(best, entry)
	}
	return best
}

// platformsOf lists the platforms that the entries declare, each once.
func platformsOf(entries []ocispec.Descriptor) []string {
	var names []string
	for _, entry := range entries {
		if entry.Platform != nil {
			names = append(names, normalize(*entry.Platform).String())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// wrongPlatform says that the image called name is only for other platforms.
func (p platform) wrongPlatform(name string, available []string) error {
	failure := fault.New(fault.Unsupported, "%s is not built for %s, only for %s", name, p, listed(available))
	if slices.ContainsFunc(available, func(a string) bool { return strings.Contains(a, "wasm") }) {
		return failure.WithHint("a WebAssembly artifact takes a wasm: locator")
	}
	return failure.WithHint("use an image for %s, or choose a Linux platform with --platform", p)
}
