package rootfs

import (
	"cmp"
	"context"
	"os"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/capbroker/capbroker/internal/store"
	"github.com/capbroker/capbroker/internal/wheel"
	"github.com/capbroker/capbroker/workload"
)

// unpackWheel inflates on every core, since a zip's entries stand alone.
func unpackWheel(ctx context.Context, onto *shelves, archive *os.File, layer workload.Layer) ([]*change, error) {
	installed, err := wheel.Install(archive, layer.Prefix, layer.Python)
	if err != nil {
		return nil, err
	}
	changes := make([]*change, len(installed))
	var files []int
	var size int64
	for i, file := range installed {
		changes[i] = &change{Entry: store.Entry{Path: file.Path, Mode: file.Mode}, Time: timestamp{Sec: wheel.InstalledAt}}
		if !file.Mode.IsDir() {
			files, size = append(files, i), size+file.Size
		}
	}
	// The largest go first, so that the writers end together.
	slices.SortFunc(files, func(a, b int) int { return cmp.Compare(installed[b].Size, installed[a].Size) })
	writers, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range min(mostWriters(), 1+len(files)/queuedBodies+int(size/smallBody)) {
		writers.Go(func() (err error) {
			writer := shelver{shelves: onto}
			for n := taken.Add(1); n <= int64(len(files)) && err == nil; n = taken.Add(1) {
				if err = context.Cause(ctx); err == nil {
					err = writeInstalled(&writer, changes[files[n-1]], installed[files[n-1]])
				}
			}
			return cmp.Or(err, writer.close())
		})
	}
	return changes, writers.Wait()
}

func writeInstalled(writer *shelver, c *change, file wheel.Installed) error {
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	return writer.write(c, content)
}
