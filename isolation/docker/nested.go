package docker

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"

	"github.com/docker/docker/api/types/mount"
	"github.com/google/renameio/v2"
	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/isolation/internal/guest"
	"github.com/capbroker/capbroker/isolation/internal/image"
)

// isNested says whether a mount point lies in a grant, where others may write.
func isNested(outerFirst []guest.Grant) bool {
	for i, inner := range outerFirst {
		if slices.ContainsFunc(outerFirst[:i], func(outer guest.Grant) bool { return guest.Within(inner.Path, outer.Path) }) {
			return true
		}
	}
	return false
}

// hideInit starts the container from a copy of the init at a name that nobody can
// foresee. The engine follows a link at a mount point, so one that is swapped in
// could lay a grant over any known path, and the init cannot report its own absence.
func (s *spec) hideInit(img *image.Image, cache string) error {
	program, err := img.Init()
	if err != nil {
		return err
	}
	source, err := filepath.Abs(filepath.Join(cache, "init-"+digest.FromBytes(program).Encoded()))
	if err != nil {
		return err
	}
	if _, err := os.Stat(source); err != nil {
		if err := renameio.WriteFile(source, program, 0o555, renameio.WithTempDir(cache), renameio.IgnoreUmask()); err != nil {
			return err
		}
	}
	at := guest.InitFolder + "-" + rand.Text()
	s.host.Mounts = append(s.host.Mounts, mount.Mount{Type: mount.TypeBind, Source: source, Target: at, ReadOnly: true})
	s.config.Entrypoint, s.config.Cmd = []string{at}, []string{image.InitPatience}
	return nil
}
