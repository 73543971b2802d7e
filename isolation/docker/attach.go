package docker

import (
	"context"
	"io"
	"strings"

	"github.com/docker/docker/api/types"
	api "github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"
)

// attachment is a container's stdin and stdout.
type attachment struct {
	*io.PipeReader
	hijacked types.HijackedResponse
	// complaint is the start of the init's stderr. It is whole once done is closed.
	complaint strings.Builder
	done      chan struct{}
}

func (e *engine) attach(ctx context.Context, id string) (*attachment, error) {
	hijacked, err := e.ContainerAttach(ctx, id, api.AttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil {
		return nil, e.failed("attach to the container", err)
	}
	reader, stdout := io.Pipe()
	a := &attachment{PipeReader: reader, hijacked: hijacked, done: make(chan struct{})}
	go func() {
		defer close(a.done)
		_, err := stdcopy.StdCopy(stdout, firstLines{&a.complaint}, hijacked.Reader)
		stdout.CloseWithError(err)
	}()
	return a, nil
}

func (a *attachment) Write(p []byte) (int, error) { return a.hijacked.Conn.Write(p) }

func (a *attachment) Close() error {
	a.hijacked.Close()
	return a.PipeReader.Close()
}

type firstLines struct{ kept *strings.Builder }

func (f firstLines) Write(p []byte) (int, error) {
	const most = 300
	f.kept.Write(p[:min(len(p), most-f.kept.Len())])
	return len(p), nil
}
