package docker

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	cerrdefs "github.com/containerd/errdefs"
	api "github.com/docker/docker/api/types/image"
	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/isolation/internal/image"
)

// loaded is the note of an image that this home put into an engine. A label would
// not do, as it would give one root another image id in each home.
type loaded struct {
	// Root is empty for a probe's image.
	Root string
	IDs  []string
}

// imageIDs name an image by content, which an engine does by its config or, with
// containerd's image store, by its manifest.
func imageIDs(img *image.Image) []string {
	return []string{digest.FromBytes(img.Config).String(), digest.FromBytes(img.Manifest).String()}
}

// notes are outside the store, since they must outlast what it collects.
func (b *Backend) notes(at endpoint) string {
	return filepath.Join(b.home, "docker-images", digest.FromString(at.host).Encoded()[:16])
}

func (b *Backend) noteImage(at endpoint, img *image.Image, root string) {
	note, _ := json.Marshal(loaded{root, imageIDs(img)})
	// A failure costs only the engine's disk space.
	_ = os.MkdirAll(b.notes(at), 0o700)
	_ = os.WriteFile(filepath.Join(b.notes(at), digest.FromBytes(img.Config).Encoded()), note, 0o600)
}

// Collect removes the images that this home loaded for roots that are gone. It
// contacts the engine only if there are any, and spares those that a container uses.
func (b *Backend) Collect(ctx context.Context) (removed int) {
	at, _ := findEndpoint(usualSockets())
	notes, _ := os.ReadDir(b.notes(at))
	for _, entry := range notes {
		var note loaded
		path := filepath.Join(b.notes(at), entry.Name())
		if text, err := os.ReadFile(path); err != nil || json.Unmarshal(text, &note) != nil {
			continue
		}
		if _, err := os.Stat(note.Root); !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		e, err := b.connected(ctx)
		if err != nil || e.host != at.host {
			break
		}
		if count, err := e.removeImage(ctx, note.IDs); err == nil {
			removed += count
			_ = os.Remove(path)
		}
	}
	return removed
}

func (e *engine) removeImage(ctx context.Context, ids []string) (removed int, err error) {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	for _, id := range ids {
		if _, err := e.ImageRemove(ctx, id, api.RemoveOptions{}); err == nil {
			return 1, nil
		} else if !cerrdefs.IsNotFound(err) {
			return 0, err
		}
	}
	return 0, nil
}
