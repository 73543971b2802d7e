package docker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/docker/docker/api/types/versions"
	"github.com/docker/docker/client"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation/internal/image"
)

const (
	// oldestAPI is Docker 20.10's, the first with cgroup namespaces.
	oldestAPI = "1.41"
	// answerWithin bounds each request but a load.
	answerWithin = 2 * time.Minute
)

// engine is one that has answered.
type engine struct {
	*client.Client
	endpoint
}

func connect(ctx context.Context) (*engine, error) {
	at, err := findEndpoint(usualSockets())
	if err != nil {
		return nil, err
	}
	e := &engine{endpoint: at}
	if e.Client, err = at.newClient(); err != nil {
		return nil, e.unreachable(err)
	}
	patience := 15 * time.Second
	if _, local := at.socket(); local {
		patience = 5 * time.Second
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	pong, err := e.Ping(ctx)
	switch {
	case err != nil:
		err = e.unreachable(err)
	case pong.OSType == "windows":
		err = fault.New(fault.Backend, "the engine at %s runs Windows containers", at.host).WithHint("switch it to Linux containers")
	case versions.LessThan(pong.APIVersion, oldestAPI):
		err = fault.New(fault.Backend, "%s does not speak version %s of Docker's API", at.host, oldestAPI).WithHint("use Docker 20.10, Podman 4, or newer")
	}
	if err != nil {
		_ = e.Close()
		return nil, err
	}
	e.NegotiateAPIVersionPing(pong)
	return e, nil
}

func (e endpoint) unreachable(err error) error {
	// The client's own words repeat the address three times.
	if cause, ok := errors.AsType[*os.SyscallError](err); ok {
		err = cause
	}
	failure := fault.New(fault.Backend, "no Docker engine answers at %s: %w", e.host, err)
	switch {
	case errors.Is(err, os.ErrPermission):
		return failure.WithHint("use rootless Docker or Podman, or join the docker group, which is as good as being root")
	case e.chosenBy != "":
		return failure.WithHint("start it, or correct %s", e.chosenBy)
	}
	return failure.WithHint("start Docker, or set DOCKER_HOST")
}

// failed explains the engine's answer to a step.
func (e *engine) failed(step string, err error) error {
	if client.IsErrConnectionFailed(err) {
		return e.unreachable(err)
	}
	failure := fault.New(fault.Backend, "the Docker engine cannot %s: %w", step, err)
	if strings.Contains(strings.ToLower(err.Error()), "runtime specified") || strings.Contains(err.Error(), "runtime name") {
		return failure.WithHint("give --docker-runtime one of the runtimes that `docker info` lists")
	}
	return failure.WithHint("see the engine's log, and check that `docker run` works")
}

// architecture is the engine's GOARCH.
func (e *engine) architecture(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	version, err := e.ServerVersion(ctx)
	if err != nil {
		return "", e.failed("give its version", err)
	}
	return version.Arch, nil
}

// load streams the image, so that nothing is written on this side.
func (e *engine) load(ctx context.Context, img *image.Image) error {
	archive, writer := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := img.WriteArchive(ctx, writer)
		written <- err
		writer.CloseWithError(err)
	}()
	response, err := e.ImageLoad(ctx, archive, client.ImageLoadWithQuiet(true))
	if err == nil {
		err = firstError(response.Body)
		_ = response.Body.Close()
	}
	_ = archive.Close()
	if ours := <-written; ours != nil && !errors.Is(ours, io.ErrClosedPipe) {
		return ours
	}
	if err != nil {
		return e.failed("load the image", err)
	}
	return nil
}

// firstError reads a stream of progress, in which a failure comes after status 200.
func firstError(progress io.Reader) error {
	for messages := json.NewDecoder(progress); messages.More(); {
		var message struct {
			Error       string
			ErrorDetail struct{ Message string }
		}
		if err := messages.Decode(&message); err != nil {
			return err
		}
		if failure := cmp.Or(message.ErrorDetail.Message, message.Error); failure != "" {
			return errors.New(failure)
		}
	}
	return nil
}
