package capture

import (
	"bytes"
	"context"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
)

// Program returns the host's program binary at the guest path to, with its loader
// and shared libraries. It adds the libraries that the plugins need (shared
// objects that the program opens later, by host path), and those of the optional
// sonames that the host has. Libraries go beside libc, where a loader looks
// without being told.
func Program(ctx context.Context, to, binary string, plugins, optional []string) (Files, error) {
	files := Files{to: {From: binary}}
	loader, needed, err := readProgram(binary)
	if err != nil || loader == "" {
		return files, err
	}
	found, err := listLibraries(ctx, loader, binary, plugins, optional)
	if err != nil {
		return nil, err
	}
	home := path.Dir(loader)
	if libc, ok := found["libc.so.6"]; ok {
		// A libc that was built for one kind of CPU lies below the usual folder.
		home, _, _ = strings.Cut(path.Dir(libc), "/glibc-hwcaps/")
	}
	for soname, source := range found {
		files[path.Join(home, soname)] = File{From: source}
	}
	// A library that is named by its path is not searched for. Some of uv's
	// Pythons name libpython so.
	for _, name := range needed {
		if below, ok := strings.CutPrefix(name, "$ORIGIN/"); ok {
			files[path.Join(path.Dir(to), below)] = File{From: filepath.Join(filepath.Dir(binary), below)}
		} else if path.IsAbs(name) {
			files[path.Clean(name)] = File{From: name}
		}
	}
	files[loader] = File{From: loader}
	return files, nil
}

// listLibraries maps sonames to host paths. The host's loader does the look-up,
// and runs no code of what it lists.
func listLibraries(ctx context.Context, loader, binary string, plugins, optional []string) (map[string]string, error) {
	// The loader splits its list of objects at spaces and colons, so plugins are
	// named by descriptor: through their folder, which keeps $ORIGIN right.
	list := exec.CommandContext(ctx, loader, binary)
	folders := map[string]string{}
	var preload []string
	for _, plugin := range plugins {
		folder, name := filepath.Split(plugin)
		if folders[folder] == "" {
			opened, err := os.Open(folder)
			if err != nil {
				return nil, err
			}
			defer opened.Close()
			folders[folder] = fmt.Sprintf("/proc/self/fd/%d/", 3+len(list.ExtraFiles))
			list.ExtraFiles = append(list.ExtraFiles, opened)
		}
		preload = append(preload, folders[folder]+name)
	}
	list.Env = []string{
		"LD_PRELOAD=" + strings.Join(append(preload, optional...), " "),
		"LD_LIBRARY_PATH=" + SearchPath("LD_LIBRARY_PATH"),
		"LD_TRACE_LOADED_OBJECTS=1",
	}
	if strings.HasPrefix(path.Base(loader), "ld-musl-") {
		list.Args = []string{loader, "--list", binary}
	}
	// A library that is missing is missing on the host too; musl's loader then
	// fails, but only after listing the rest.
	listing, err := list.Output()
	if len(listing) == 0 {
		return nil, fmt.Errorf("list the libraries of %s: %w", binary, err)
	}

	found := parseListing(string(listing))
	for soname, source := range found {
		for folder, alias := range folders {
			if below, ok := strings.CutPrefix(source, alias); ok {
				found[soname] = folder + below
			}
		}
	}
	return found, nil
}

// parseListing reads the lines "soname => path (address)".
func parseListing(listing string) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(listing) {
		soname, rest, _ := strings.Cut(strings.TrimSpace(line), " => ")
		end := strings.LastIndex(rest, " (0x")
		if end > 0 && path.IsAbs(rest) && !strings.Contains(soname, "/") {
			found[soname] = rest[:end]
		}
	}
	return found
}

// readProgram gives no loader for a static program.
func readProgram(binary string) (loader string, needed []string, err error) {
	program, err := elf.Open(binary)
	if err != nil {
		return "", nil, fmt.Errorf("%s is not a Linux program: %w", binary, err)
	}
	defer program.Close()
	for _, segment := range program.Progs {
		if segment.Type == elf.PT_INTERP {
			name, err := io.ReadAll(segment.Open())
			if err != nil {
				return "", nil, err
			}
			loader = string(bytes.TrimRight(name, "\x00"))
		}
	}
	needed, err = program.ImportedLibraries()
	return loader, needed, err
}

// SearchPath is the value of a variable such as PATH without its relative
// entries, through which the current folder could supply a program or library.
func SearchPath(variable string) string {
	var absolute []string
	for _, folder := range filepath.SplitList(os.Getenv(variable)) {
		if filepath.IsAbs(folder) {
			absolute = append(absolute, folder)
		}
	}
	return strings.Join(absolute, string(filepath.ListSeparator))
}
