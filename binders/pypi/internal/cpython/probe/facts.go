package probe

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/workload"
)

// Script is the probe's source. What was learnt holds for as long as it does.
//
//go:embed facts.py
var Script string

// Facts describe an interpreter. Paths are the guest's.
type Facts struct {
	Executable string `json:"executable"`
	Version    string `json:"version"`
	Minor      int    `json:"minor"`
	ABIFlags   string `json:"abiFlags"`
	// CacheTag is in the name of each bytecode file, as "cpython-313".
	CacheTag string `json:"cacheTag"`
	Machine  string `json:"machine"`
	Is32Bit  bool   `json:"is32Bit"`
	// Libc is "glibc 2.36" or "musl 1.2.5", or empty for a static build.
	Libc string `json:"libc"`
	// Library is the standard library's folder, and Sources the size of each
	// module in it.
	Library string           `json:"library"`
	Sources map[string]int64 `json:"sources,omitempty"`
}

// Run probes the python3 on the PATH of image, inside a sandbox.
func Run(ctx context.Context, host binder.Host, image workload.Workload) (Facts, error) {
	image.Entrypoint = []string{"python3", "-I", "-S", "-B", "-c", Script}
	var answer bytes.Buffer
	if err := host.RunHelper(ctx, image, nil, &answer); err != nil {
		if ctx.Err() != nil || fault.Is(err, fault.Backend) {
			return Facts{}, err
		}
		return Facts{}, unusable(err)
	}
	return parse(answer.Bytes())
}

func parse(answer []byte) (Facts, error) {
	var facts Facts
	if err := json.Unmarshal(answer, &facts); err != nil {
		return Facts{}, unusable(err)
	}
	if !path.IsAbs(facts.Executable) || !path.IsAbs(facts.Library) || facts.Minor < 9 || facts.Minor > 99 {
		return Facts{}, unusable(fmt.Errorf("it calls itself %q at %q", facts.Version, facts.Executable))
	}
	return facts, nil
}

func unusable(cause error) error {
	return fault.New(fault.Unsupported, "the runtime has no working CPython 3.9 or later: %w", cause).
		WithHint("choose an image with python3 on its PATH, as with --runtime oci:python:3.13-slim")
}

// Series is the version in the name of the library's folder: "3.13", or "3.13t"
// for a free-threaded build.
func (f Facts) Series() string {
	if f.freeThreaded() {
		return fmt.Sprintf("3.%dt", f.Minor)
	}
	return fmt.Sprintf("3.%d", f.Minor)
}

func (f Facts) freeThreaded() bool { return strings.Contains(f.ABIFlags, "t") }

// Markers are the variables of PEP 508. The two that describe the kernel are
// empty, so that a closure does not depend on the machine that resolved it.
func (f Facts) Markers() map[string]string {
	version := strings.TrimSuffix(f.Version, "+") // a build between releases
	return map[string]string{
		"implementation_name":            "cpython",
		"implementation_version":         version,
		"os_name":                        "posix",
		"platform_machine":               f.Machine,
		"platform_python_implementation": "CPython",
		"platform_release":               "",
		"platform_system":                "Linux",
		"platform_version":               "",
		"python_full_version":            version,
		"python_version":                 fmt.Sprintf("3.%d", f.Minor),
		"sys_platform":                   "linux",
	}
}
