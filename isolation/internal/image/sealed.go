package image

import (
	"archive/tar"
	"context"
	"io"
	"time"
)

// SealedFolder is root's alone, so that what a runtime insists on mounting can be
// put where no guest can reach it.
const SealedFolder = "/.cap/sealed"

// Seal adds a last layer, with SealedFolder.
func (i *Image) Seal(ctx context.Context, arch string) error {
	i.parts = append(i.parts, func(_ context.Context, archive *tar.Writer) error {
		return archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: SealedFolder[1:] + "/", Mode: 0o700, ModTime: time.Unix(0, 0)})
	})
	layer, err := i.write(ctx, len(i.Layers), io.Discard)
	if err != nil {
		return err
	}
	i.Layers = append(i.Layers, layer)
	return i.describe(arch)
}
