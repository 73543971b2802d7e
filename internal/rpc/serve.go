package rpc

import (
	"context"
	"errors"
	"io"
	"sync"
	"syscall"

	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/internal/linereader"
	"github.com/capbroker/capbroker/internal/rawjson"
)

const (
	mostLineBytes = ops.MostRequestBytes + 4096
	// Past mostOpenLines unanswered lines, no more are read. The default queue has
	// room for as many, so a long file of requests waits and is not refused.
	mostOpenLines = 256
)

// Serve answers requests as they finish, in any order. It returns once every
// request is answered, after in has ended. Ending ctx, or losing out, cancels them.
func Serve(ctx context.Context, service *ops.Service, caller ops.Caller, in io.Reader, out io.Writer) error {
	if err := service.CheckActor(caller.Actor); err != nil {
		return err
	}
	serving, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	replies := rawjson.NewLineWriter(out)

	lines, open := make(chan []byte), make(chan struct{}, mostOpenLines)
	go func() {
		defer close(lines)
		if err := readLines(serving, in, lines); err != nil {
			stop(err)
		}
	}()
	var answering sync.WaitGroup
	for line, more := next(serving, lines); more; line, more = next(serving, lines) {
		open <- struct{}{}
		answer := peer{service, caller}.admitLine(line)
		answering.Go(func() {
			defer func() { <-open }()
			if reply := answer(serving); reply != nil {
				if err := replies.Send(reply); err != nil {
					stop(err)
				}
			}
		})
	}
	answering.Wait()
	if err := context.Cause(serving); ctx.Err() == nil && !errors.Is(err, syscall.EPIPE) {
		return err
	}
	return nil
}

func next(ctx context.Context, lines <-chan []byte) (line []byte, more bool) {
	select {
	case line, more = <-lines:
	case <-ctx.Done():
	}
	return line, more
}

func readLines(ctx context.Context, in io.Reader, lines chan<- []byte) error {
	for line, err := range linereader.Read(in, mostLineBytes) {
		if err != nil {
			return err
		}
		select {
		case lines <- line:
		case <-ctx.Done():
			return nil
		}
	}
	return nil
}
