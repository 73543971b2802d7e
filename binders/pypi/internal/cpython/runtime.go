package cpython

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binders/pypi/internal/cpython/bytecode"
	"github.com/capbroker/capbroker/binders/pypi/internal/cpython/probe"
	"github.com/capbroker/capbroker/binders/pypi/internal/cpython/shim"
	"github.com/capbroker/capbroker/workload"
)

// Runtime is one interpreter, pinned by digest. It is safe for concurrent use.
type Runtime struct {
	// Materials are its image, and the index that selected the image, if any.
	Materials []workload.Material
	// Version is the interpreter's, as "3.11.7".
	Version string
	// Markers are the variables of PEP 508.
	Markers map[string]string
	// Tags are those of the wheels that fit, best first.
	Tags     []string
	Evidence []string

	prepared
	image     workload.Workload
	compiler  *bytecode.Compiler
	compiling sync.Map // a mutex for each wheel
}

// prepared is what is worked out once for each image.
type prepared struct {
	Facts probe.Facts `json:"facts"`
	// Bytecode is that of the standard library and the shim. Python's official
	// images hold none, and a host's own differs with what has run there.
	Bytecode digest.Digest `json:"bytecode"`
}

func load(ctx context.Context, host binder.Host, image workload.Workload) (*Runtime, error) {
	r := &Runtime{image: workload.Workload{
		Kind:       workload.Linux,
		Convention: workload.Command,
		Platform:   image.Platform,
		Image:      image.Image,
		Env:        environment(image.Env),
		WorkDir:    "/tmp",
		User:       "65534:65534",
	}}
	key := "cpython runtime " + image.Image.String() + recipe().String()
	memo, _ := host.Recall(key)
	known := json.Unmarshal(memo, &r.prepared) == nil && host.Has(r.Bytecode)
	if !known {
		var err error
		if r.Facts, err = probe.Run(ctx, host, r.image); err != nil {
			return nil, err
		}
	}
	r.Version, r.Markers, r.Tags = r.Facts.Markers()["python_full_version"], r.Facts.Markers(), r.Facts.Tags()
	r.compiler = bytecode.NewCompiler(r.image, r.Facts.Executable, r.Facts.CacheTag)
	if known {
		return r, nil
	}

	sources, err := bytecode.Tree(shim.Files, r.SitePackages())
	if err != nil {
		return nil, err
	}
	sources = append(sources, bytecode.StandardLibrary(r.Facts.Library, r.Facts.Sources)...)
	if r.Bytecode, err = r.compiler.Layer(ctx, host, sources); err != nil {
		return nil, err
	}
	r.Facts.Sources = nil // too long for a memo, and needed no more
	if memo, err = json.Marshal(r.prepared); err != nil {
		return nil, err
	}
	return r, host.Remember(key, memo)
}

// environment is the image's, without what would bring in the image's own
// packages or hide the bytecode.
func environment(image []string) []string {
	values := map[string]string{"PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8"}
	for _, pair := range image {
		key, value, _ := strings.Cut(pair, "=")
		values[key] = value
	}
	for _, key := range []string{"PYTHONPATH", "PYTHONHOME", "PYTHONOPTIMIZE", "PYTHONPYCACHEPREFIX"} {
		delete(values, key)
	}
	values["PATH"] = venv + "/bin:" + values["PATH"]
	values["VIRTUAL_ENV"] = venv
	values["HOME"] = "/tmp"
	values["PYTHONDONTWRITEBYTECODE"] = "1" // not into a granted folder
	var env []string
	for key, value := range values {
		env = append(env, key+"="+value)
	}
	slices.Sort(env)
	return env
}

func (r *Runtime) describe() string {
	return "runtime: CPython " + r.Version + " on " + strings.TrimSpace(r.Facts.Machine+" "+r.Facts.Libc)
}

// recipe changes with the scripts that a prepared runtime came from.
func recipe() digest.Digest {
	return digest.FromString(fmt.Sprintf("%s%s%s", probe.Script, bytecode.Script, shim.Sources()))
}
