package shim

import (
	"embed"
	"io/fs"
	"strings"
)

// Files is the package, as it lies in site-packages.
//
//go:embed _cap_call/*.py
var Files embed.FS

// Sources gives the text of each of Files.
func Sources() map[string][]byte {
	sources := map[string][]byte{}
	names, _ := fs.Glob(Files, "*/*.py") // embedded files cannot fail to be read
	for _, name := range names {
		sources[name], _ = Files.ReadFile(name)
	}
	return sources
}

// Args make an interpreter call target, "module:attr.path".
func Args(target string) []string {
	// -I would also drop the working folder from the path, but would make Python
	// ignore its variables, such as PYTHON_CPU_COUNT.
	return []string{"-c", "import gc, sys; gc.disable(); del sys.path[0]; import _cap_call; _cap_call.main()", target}
}

// Symbol is the dotted name of target.
func Symbol(target string) string { return strings.Replace(target, ":", ".", 1) }
