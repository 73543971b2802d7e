package binary

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/opencontainers/go-digest"
	"github.com/package-url/packageurl-go"
	"golang.org/x/sys/unix"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/capture"
	"github.com/capbroker/capbroker/internal/filestamp"
	"github.com/capbroker/capbroker/internal/policy"
	"github.com/capbroker/capbroker/workload"
)

// Scheme starts this binder's locators.
const Scheme = policy.BinaryScheme

// WorkDir is the folder that a program starts in. It is empty unless something is mounted there.
const WorkDir = "/work"

const guestFolder = "/usr/bin"

// Binder binds the programs on PATH by name, and others by absolute path.
type Binder struct{}

// Info identifies the binder.
func (Binder) Info() binder.Info {
	return binder.Info{ID: "cap/binary", Substrate: "binary", Scheme: Scheme}
}

// Source gives the name as it is written, which is how policy must name it.
func (Binder) Source(req binder.Request) (workload.Origin, error) {
	name, err := nameOf(req)
	return workload.Origin{Kind: workload.FromFile, Name: name}, err
}

func nameOf(req binder.Request) (string, error) {
	name := strings.TrimPrefix(req.Locator, Scheme+":")
	switch {
	case strings.Contains(name, "/") && (!path.IsAbs(name) || path.Clean(name) != name):
		return "", fault.New(fault.Usage, "the binary %q is neither a bare name nor a clean, absolute path", name).
			WithHint("a project cannot bring its own binary; install it on PATH, or ship it as an image or a WASM module")
	case req.Symbol != "" || req.Runtime != "" || req.Platform != "":
		return "", fault.New(fault.Usage, "a binary takes no --symbol, --runtime or --platform")
	}
	return name, nil
}

// Locate gives the host's file for a program's name. It starts nothing.
func Locate(name string) (string, error) {
	candidates := []string{name}
	if !path.IsAbs(name) {
		candidates = nil
		for _, folder := range filepath.SplitList(capture.SearchPath("PATH")) {
			candidates = append(candidates, filepath.Join(folder, name))
		}
	}
	for _, candidate := range candidates {
		if capture.IsFile(candidate) && unix.Access(candidate, unix.X_OK) == nil {
			return filepath.EvalSymlinks(candidate)
		}
	}
	return "", fault.New(fault.NoSuchSymbol, "this machine has no program %q", name).WithHint("install it, or put its folder on PATH")
}

// Stamp changes with the program, and whenever the system's libraries are updated.
func (Binder) Stamp(req binder.Request) (binder.Stamp, error) {
	_, file, err := locate(req)
	return binder.Stamp{Key: fmt.Sprintln(filestamp.Of(file), filestamp.Of("/etc/ld.so.cache"), capture.SearchPath("LD_LIBRARY_PATH"))}, err
}

func locate(req binder.Request) (name, file string, err error) {
	if name, err = nameOf(req); err == nil {
		file, err = Locate(name)
	}
	return name, file, err
}

// Bind always captures the host's program, and leaves the registry to compare it
// with any pins. Following a pin would let a project's lock put any stored image
// behind a name that policy allows.
func (Binder) Bind(ctx context.Context, req binder.Request, host binder.Host) (*binder.Binding, error) {
	name, file, err := locate(req)
	if err != nil {
		return nil, err
	}
	if runtime.GOOS != "linux" {
		return nil, fault.New(fault.Unsupported, "only a Linux machine's programs can be sandboxed").WithHint("use an image or a WASM module")
	}
	before, base := filestamp.Of(file), path.Base(name)
	guest := path.Join(guestFolder, base)
	files, err := capture.Program(ctx, guest, file, nil, nil)
	if err != nil {
		return nil, fault.New(fault.Unsupported, "cannot capture %s: %w", name, err).
			WithHint("a binary is a compiled program; for a script, name its interpreter and mount the script")
	}
	env := []string{"PATH=" + guestFolder}
	image, err := capture.Store(host, env, files)
	if err != nil {
		return nil, err
	}
	own, err := digestOf(file)
	if err != nil {
		return nil, err
	}
	if filestamp.Of(file) != before {
		return nil, fault.New(fault.Conflict, "the program %s changed while it was captured", name).WithHint("try again")
	}
	return &binder.Binding{
		ImmutableArtifact: Scheme + ":" + base + "@" + image.String(),
		Authority:         authority.Unknown("a program of the host, which nobody has analysed"),
		Evidence:          []string{fmt.Sprintf("captured the host's %s (%s) and the %d files that it loads", base, own, len(files)-1)},
		Materials: []workload.Material{
			{Role: workload.Artifact, PURL: purl(base, image), Digest: image},
			{Role: workload.Source, PURL: purl(base, own), Digest: own},
		},
		Workload: workload.Workload{
			Kind: workload.Linux, Convention: workload.Command, Platform: capture.Platform,
			Image: image, Entrypoint: []string{guest}, Env: env, WorkDir: WorkDir,
		},
	}, nil
}

func purl(name string, d digest.Digest) string {
	return packageurl.NewPackageURL("generic", "host", name, d.String(), nil, "").ToString()
}

func digestOf(name string) (digest.Digest, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return digest.FromReader(file)
}
