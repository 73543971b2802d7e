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
	Facts    probe.Facts
	// Bytecode is that of the standard library and the shim. Python's official images
	// hold none, and a host's own differs with what has run there. If it is not stored,
	// the first call compiles it, under the context that selected the runtime.
	Bytecode func() (digest.Digest, error)

	image     workload.Workload
	compiler  *bytecode.Compiler
	compiling sync.Map // a mutex for each wheel
}

// prepared is what is worked out once for each image.
type prepared struct {
	Facts    probe.Facts   `json:"facts"`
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
	var kept prepared
	known := json.Unmarshal(memo, &kept) == nil && host.Has(kept.Bytecode)
	if !known {
		var err error
		if kept.Facts, err = probe.Run(ctx, host, r.image); err != nil {
			return nil, err
		}
	}
	r.Facts = kept.Facts
	r.Version, r.Markers, r.Tags = r.Facts.Markers()["python_full_version"], r.Facts.Markers(), r.Facts.Tags()
	r.compiler = bytecode.NewCompiler(r.image, r.Facts.Executable, r.Facts.CacheTag)
	r.Bytecode = sync.OnceValues(func() (digest.Digest, error) {
		if known {
			return kept.Bytecode, nil
		}
		return r.compileLibrary(ctx, host, key)
	})
	return r, nil
}

func (r *Runtime) compileLibrary(ctx context.Context, host binder.Host, key string) (digest.Digest, error) {
	sources, err := bytecode.Tree(shim.Files, r.SitePackages())
	if err != nil {
		return "", err
	}
	layer, err := r.compiler.Layer(ctx, host, append(sources, bytecode.StandardLibrary(r.Facts.Library, r.Facts.Sources)...))
	if err != nil {
		return "", err
	}
	kept := prepared{r.Facts, layer}
	kept.Facts.Sources = nil // too long for a memo, and needed no more
	memo, err := json.Marshal(kept)
	if err != nil {
		return "", err
	}
	return layer, host.Remember(key, memo)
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
