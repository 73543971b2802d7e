// This binder binds myscheme:NAME to the shell script /scripts/NAME.sh.
package main

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/workload"
)

const scheme = "myscheme"

var validName = regexp.MustCompile(`^\w[\w.-]{0,63}$`)

func main() { binder.Serve(scripts{}) }

type scripts struct{}

func (scripts) Info() binder.Info {
	return binder.Info{ID: "example/" + scheme, Substrate: scheme, Scheme: scheme}
}

// Bind describes what to run. It never runs it.
func (scripts) Bind(ctx context.Context, req binder.Request, host binder.Host) (*binder.Binding, error) {
	rest, ours := strings.CutPrefix(req.Locator, scheme+":")
	name, pinned, _ := strings.Cut(rest, "@")
	switch {
	case !ours:
		return nil, fault.New(fault.UnknownLocator, "this binder takes %s:NAME", scheme)
	case !validName.MatchString(name):
		return nil, fault.New(fault.Usage, "the locator is not %s:NAME", scheme)
	case req.Symbol != "":
		return nil, fault.New(fault.NoSuchSymbol, "a script has no symbols")
	}
	stored := digest.Digest(pinned)
	for _, pin := range req.Pins {
		if pin.Role == workload.Artifact {
			stored = pin.Digest
		}
	}
	// Pinned content is used as it is, wherever the name now points.
	if stored == "" || !host.Has(stored) {
		script, err := fetch(name)
		if err != nil {
			return nil, err
		}
		files, err := layer(script)
		if err != nil {
			return nil, err
		}
		if stored, err = host.Put(files, stored); err != nil {
			return nil, err
		}
	}

	runtime, err := host.Bind(ctx, binder.Request{Locator: req.Runtime})
	if err != nil {
		return nil, err
	}
	materials := []workload.Material{{Role: workload.Artifact, PURL: "pkg:" + scheme + "/" + name, Digest: stored}}
	for _, m := range runtime.Materials {
		if m.Role == workload.Artifact {
			m.Role = workload.Runtime
		}
		materials = append(materials, m)
	}
	return &binder.Binding{
		ImmutableArtifact: scheme + ":" + name + "@" + stored.String(),
		Authority:         authority.Unknown("nobody has analysed the script"),
		Evidence:          []string{name + ".sh is stored in the layer " + stored.String()},
		Materials:         materials,
		Workload: workload.Workload{
			Kind: workload.Linux, Convention: workload.Command,
			Platform: runtime.Workload.Platform, Image: runtime.Workload.Image, Env: runtime.Workload.Env,
			Layers:     []workload.Layer{{Digest: stored, Format: workload.Tar}},
			Entrypoint: []string{"sh", "/app/script.sh"},
		},
	}, nil
}

func fetch(name string) ([]byte, error) {
	script, err := os.ReadFile("/scripts/" + name + ".sh")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.NotFound, "there is no script %s.sh", name).WithHint("put it in the folder that the binder has as --mount FOLDER:/scripts")
	}
	return script, err
}

// layer has no times or owners, so the same script always has the same digest.
func layer(script []byte) (*bytes.Buffer, error) {
	files := new(bytes.Buffer)
	archive := tar.NewWriter(files)
	if err := archive.WriteHeader(&tar.Header{Name: "app/script.sh", Mode: 0o644, Size: int64(len(script))}); err != nil {
		return nil, err
	}
	_, err := archive.Write(script)
	return files, errors.Join(err, archive.Close())
}
