package cpython

import (
	"cmp"
	"net/url"
	"path"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/pypi/internal/cpython/shim"
	"github.com/capbroker/capbroker/internal/capture"
	"github.com/capbroker/capbroker/workload"
)

// venv is the guest folder of the virtual environment that wheels go into.
const venv = "/opt/cap/venv"

// WheelLayer installs a stored wheel into the environment.
func (r *Runtime) WheelLayer(d digest.Digest) workload.Layer {
	return workload.Layer{Digest: d, Format: workload.Wheel, Prefix: venv, Python: r.Facts.Series()}
}

// SitePackages is the guest folder that wheels' modules land in.
func (r *Runtime) SitePackages() string {
	return venv + "/lib/python" + r.Facts.Series() + "/site-packages"
}

// Helper runs a script of the binder's own. The layers are files for it to
// read: only the standard library is on its path, and no .pth file runs.
func (r *Runtime) Helper(host binder.Host, script []byte, layers ...workload.Layer) (workload.Workload, error) {
	const name = "/opt/cap/helper.py"
	helper, _, err := r.with(host, layers, capture.Files{name: {Data: script}})
	helper.Entrypoint = []string{r.Facts.Executable, "-I", "-S", "-B", name}
	return helper, err
}

// Call calls target, "module:attr.path", in an environment of the layers. The
// materials are those of the layers that it adds.
func (r *Runtime) Call(host binder.Host, layers []workload.Layer, target string) (workload.Workload, []workload.Material, error) {
	call, materials, err := r.Command(host, layers, "python")
	call.Convention, call.Symbol = workload.Call, shim.Symbol(target)
	call.Entrypoint = append(call.Entrypoint, shim.Args(target)...)
	return call, materials, err
}

// Command runs script, a name in the bin folder of an environment of the layers.
// The materials are those of the layers that it adds.
func (r *Runtime) Command(host binder.Host, layers []workload.Layer, script string) (workload.Workload, []workload.Material, error) {
	config := "home = " + path.Dir(r.Facts.Executable) + "\ninclude-system-site-packages = false\nversion = " + r.Version + "\n"
	files := capture.Files{
		venv + "/pyvenv.cfg":                    {Data: []byte(config)},
		venv + "/bin/python":                    {Link: r.Facts.Executable},
		venv + "/bin/python3":                   {Link: "python"},
		venv + "/bin/python" + r.Facts.Series(): {Link: "python"},
	}
	for name, source := range shim.Sources() {
		files[path.Join(r.SitePackages(), name)] = capture.File{Data: source}
	}
	command, materials, err := r.with(host, layers, files)
	command.Entrypoint = []string{venv + "/bin/" + script}
	return command, materials, err
}

// with lays the binder's own files over the layers, so that no wheel replaces them.
func (r *Runtime) with(host binder.Host, layers []workload.Layer, files capture.Files) (workload.Workload, []workload.Material, error) {
	own, unstored := storeOnce(host, files)
	library, err := r.Bytecode()
	if err = cmp.Or(unstored, err); err != nil {
		return workload.Workload{}, nil, err
	}
	w := r.image
	w.Env = slices.Clone(w.Env)
	w.Layers = slices.Concat(layers, []workload.Layer{tarLayer(library), tarLayer(own)})
	return w, []workload.Material{support("cap-bytecode/cpython", r.Version, library), support("cap-venv", r.Version, own)}, nil
}

// storeOnce hashes a small layer first, which is cheaper than a synced write.
func storeOnce(host binder.Host, files capture.Files) (digest.Digest, error) {
	archive := files.Tar()
	defer archive.Close()
	if d, err := digest.FromReader(archive); err != nil || host.Has(d) {
		return d, err
	}
	layer, err := capture.StoreLayer(host, files)
	return layer.Digest, err
}

func tarLayer(d digest.Digest) workload.Layer { return workload.Layer{Digest: d, Format: workload.Tar} }

func support(name, version string, d digest.Digest) workload.Material {
	return workload.Material{Role: workload.Support, PURL: "pkg:generic/" + name + "@" + url.QueryEscape(version), Digest: d}
}
