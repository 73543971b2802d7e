package docker

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	api "github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/internal/filelock"
)

// A running container ends with its broker, and the engine removes it. What can be
// left is one that was made and never started, or that an engine's crash stopped.
const (
	// homeLabel is on every container. Its value names the gate of the home that made it.
	homeLabel = "cap.home"
	// abandonedAfter is longer than any broker waits for a start.
	abandonedAfter = 5 * answerWithin
)

// gate is a file that each broker of a home locks, shared, from making a container
// until it has started.
type gate struct {
	*os.File
	name string
}

func openGate(folder string, how filelock.Mode) (gate, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return gate{}, err
	}
	file, err := os.OpenFile(filepath.Join(folder, "starting"), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return gate{}, err
	}
	info, err := file.Stat()
	if err == nil {
		err = filelock.Take(file, how)
	}
	if err != nil {
		_ = file.Close()
		return gate{}, err
	}
	identity := fmt.Sprint(folder, info.Sys().(*syscall.Stat_t).Ino, info.ModTime().UnixNano())
	return gate{file, digest.FromString(identity).Encoded()[:16]}, nil
}

// sweep removes containers that are not running: this home's if nobody is at its
// gate, and any that is old. now is by the engine's clock.
func (e *engine) sweep(folder string, now time.Time) {
	ctx, cancel := context.WithTimeout(context.Background(), answerWithin)
	defer cancel()
	alone, err := openGate(folder, filelock.TryExclusive)
	idle, _ := e.ContainerList(ctx, api.ListOptions{All: true, Filters: filters.NewArgs(
		filters.Arg("label", homeLabel), filters.Arg("status", "created"), filters.Arg("status", "exited"))})
	_ = alone.Close()
	for _, c := range idle {
		if err == nil && c.Labels[homeLabel] == alone.name || now.Sub(time.Unix(c.Created, 0)) > abandonedAfter {
			_ = e.ContainerRemove(ctx, c.ID, api.RemoveOptions{})
		}
	}
}
