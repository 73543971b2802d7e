package external

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/capture"
	"github.com/capbroker/capbroker/internal/capture/installed"
	"github.com/capbroker/capbroker/workload"
)

// ownFolder is where a binder finds its script and what was included, and where it starts.
const ownFolder = "/binder"

// addonLibraries are what the prebuilt addons of an interpreter expect of any system.
const addonLibraries = "libdl.so.2 libm.so.6 libpthread.so.0 libresolv.so.2 librt.so.1 libutil.so.1 libgcc_s.so.1"

// captureCommand makes an image of the program or interpreter, and a layer of the other files.
func captureCommand(ctx context.Context, launcher binder.Launcher, command, include []string) (w workload.Workload, err error) {
	if len(command) == 0 {
		return w, fault.New(fault.Usage, "a binder needs a command")
	}
	if command, err = withInterpreter(command); err != nil {
		return w, err
	}
	w = workload.Workload{Kind: workload.Linux, Convention: workload.Command, Platform: capture.Platform, WorkDir: ownFolder}
	files := capture.Files{ownFolder + "/.keep": {}}
	args := slices.Clone(command[1:])
	for i, arg := range args {
		if capture.IsFile(arg) {
			args[i] = path.Join(ownFolder, filepath.Base(arg))
			include = append(slices.Clip(include), arg+":"+args[i])
		}
	}
	for _, pair := range include {
		if err := addFiles(ctx, launcher, files, pair); err != nil {
			return w, err
		}
	}
	var program string
	if w.Image, program, err = captureProgram(ctx, launcher, command[0]); err != nil {
		return w, err
	}
	layer, err := capture.StoreLayer(launcher, files)
	w.Layers, w.Entrypoint = []workload.Layer{{Digest: layer.Digest, Format: workload.Tar}}, append([]string{program}, args...)
	w.Env, _ = capture.Load(launcher, w.Image)
	for i, pair := range w.Env {
		if strings.HasPrefix(pair, "PATH=") {
			w.Env[i] += ":" + ownFolder
		}
	}
	return w, err
}

func locate(name string) (string, error) {
	if strings.Contains(name, "/") && capture.IsFile(name) {
		return name, nil
	}
	found, err := exec.LookPath(name)
	if info, statErr := os.Stat(name); err != nil && statErr == nil && info.IsDir() {
		return "", fault.New(fault.Usage, "%s is a folder", name).WithHint("give the binder's script, or its program once it is built")
	}
	if err != nil {
		return "", fault.New(fault.NotFound, "this machine has no program %q", name).WithHint("give one on PATH, or a path such as ./%s", path.Base(name))
	}
	return found, nil
}

func isPython(name string) bool {
	return strings.TrimRight(filepath.Base(name), "0123456789.t") == "python"
}

// firstLine is empty for a file that cannot be read, which capturing it then reports.
func firstLine(name string) string {
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	line, _ := bufio.NewReader(io.LimitReader(file, 256)).ReadString('\n')
	return strings.TrimPrefix(line, "\ufeff")
}

// withInterpreter puts before a script what its #! line names. A Python may
// itself be a version manager's script, and is asked where it really is.
func withInterpreter(command []string) ([]string, error) {
	file, err := locate(command[0])
	if err != nil {
		return nil, err
	}
	line, isScript := strings.CutPrefix(firstLine(file), "#!")
	if !isScript || isPython(file) {
		return command, nil
	}
	words := strings.Fields(line)
	if len(words) > 0 && path.Base(words[0]) == "env" {
		if words = words[1:]; len(words) > 0 && words[0] == "-S" {
			words = words[1:]
		}
	}
	if len(words) == 0 {
		return nil, fault.New(fault.Usage, "the #! line of %s names no interpreter", file)
	}
	return slices.Concat(words, []string{file}, command[1:]), nil
}

// captureProgram gives an image, and the program's name on that image's PATH.
func captureProgram(ctx context.Context, content binder.Content, name string) (image digest.Digest, guest string, err error) {
	file, err := locate(name)
	if err != nil {
		return "", "", err
	}
	if isPython(name) {
		python, err := installed.Find(ctx, file)
		if err != nil {
			return "", "", fault.New(fault.Unsupported, "cannot capture %s: %w", name, err)
		}
		image, err = python.Capture(ctx, content)
		return image, "python3", err
	}
	guest = path.Join("/usr/bin", filepath.Base(name))
	var files capture.Files
	if file, err = filepath.EvalSymlinks(file); err == nil {
		files, err = capture.Program(ctx, guest, file, nil, strings.Fields(addonLibraries))
	}
	if err != nil {
		return "", "", fault.New(fault.Unsupported, "cannot capture %s: %w", name, err).
			WithHint("give a program that is compiled for Linux, and not a wrapper of one; a binder's script needs a #! line, or its interpreter before it")
	}
	image, err = capture.Store(content, []string{"PATH=/usr/bin"}, files)
	return image, guest, err
}

// addFiles adds HOST[:GUEST], if that could be mounted. A compiled program brings its libraries.
func addFiles(ctx context.Context, launcher binder.Launcher, files capture.Files, pair string) error {
	host, guest := pair, path.Join(ownFolder, filepath.Base(pair))
	if at := strings.LastIndex(pair, ":/"); at > 0 {
		host, guest = pair[:at], path.Clean(pair[at+1:])
	}
	admitted, err := launcher.Admit(authority.Grants{Mounts: []authority.Mount{{Host: host, Guest: guest}}})
	if err != nil {
		return err
	}
	added := capture.Files{}
	switch host = admitted.Mounts[0].Host; {
	case !capture.IsFile(host):
		err = added.AddTree(guest, host, func(name string) bool { return path.Base(name) == ".git" || path.Base(name) == "__pycache__" })
	case strings.HasPrefix(firstLine(host), "\x7fELF"):
		added, err = capture.Program(ctx, guest, host, nil, nil)
	default:
		added[guest] = capture.File{From: host}
	}
	if earlier, ok := files[guest]; ok && earlier.From != host {
		err = fmt.Errorf("%s is already at %s", earlier.From, guest)
	}
	if err != nil {
		return fault.New(fault.Usage, "cannot include %s: %w", host, err)
	}
	maps.Copy(files, added)
	return nil
}
