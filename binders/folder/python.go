package folder

import (
	"archive/zip"
	"bytes"
	"context"
	_ "embed"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/internal/abilitydir"
	"github.com/capbroker/capbroker/internal/filelock"
	"github.com/capbroker/capbroker/workload"
)

//go:embed cap_ability.py
var launcher string

const (
	launcherModule = "cap_ability"
	launcherFile   = launcherModule + "-1-py3-none-any.whl"
	launcherPURL   = "pkg:pypi/cap-ability@1?file_name=" + launcherFile
)

// bindPython has the requirements resolved together, as those of a wheel that
// holds only the launcher. Folders that require the same therefore share it.
func (b *Binder) bindPython(ctx context.Context, req binder.Request, host binder.Host, run abilitydir.Run) (*binder.Binding, error) {
	wheel, err := launcherWheel(run.Requires)
	if err != nil {
		return nil, err
	}
	own := workload.Material{Role: workload.Artifact, PURL: launcherPURL, Digest: digest.FromBytes(wheel)}
	// Only by its path can a wheel be named that no index has.
	dir, remove, err := filelock.TempDir()
	if err != nil {
		return nil, err
	}
	defer remove()
	if err := os.WriteFile(filepath.Join(dir, launcherFile), wheel, 0o600); err != nil {
		return nil, err
	}
	req.Locator, req.Symbol = "pypi:"+filepath.Join(dir, launcherFile), launcherModule+".call"
	if len(req.Pins) > 0 {
		req.Pins = append(withoutArtifact(req.Pins), own)
	}
	binding, err := b.options.Python.Bind(ctx, req, host)
	if err != nil {
		return nil, err
	}
	own.Role, own.PURL = workload.Support, "pkg:generic/cap-ability@1"
	binding.Materials = append(withoutArtifact(binding.Materials), own)
	binding.Evidence = slices.DeleteFunc(binding.Evidence, func(line string) bool { return strings.Contains(line, launcherFile) })
	binding.Workload.Symbol = run.Module + "." + run.Function
	binding.Workload.Env = append(binding.Workload.Env, "CAP_ABILITY="+run.Module+":"+run.Function, "CAP_PLAIN_JSON=1")
	return binding, nil
}

func launcherWheel(requires []string) ([]byte, error) {
	const info = launcherModule + "-1.dist-info/"
	metadata := "Metadata-Version: 2.1\nName: cap-ability\nVersion: 1\n"
	for _, requirement := range requires {
		metadata += "Requires-Dist: " + requirement + "\n"
	}
	var wheel bytes.Buffer
	archive := zip.NewWriter(&wheel)
	for _, file := range [][2]string{
		{launcherModule + ".py", launcher},
		{info + "METADATA", metadata},
		{info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"},
		{info + "RECORD", ""},
	} {
		// Stored, since compressed bytes may differ between versions of Go.
		w, err := archive.CreateHeader(&zip.FileHeader{Name: file[0], Method: zip.Store})
		if err == nil {
			_, err = w.Write([]byte(file[1]))
		}
		if err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return wheel.Bytes(), err
}
