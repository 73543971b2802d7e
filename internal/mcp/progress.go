package mcp

import (
	"context"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// heartbeat keeps a client from giving up on a long download or run.
const heartbeat = 5 * time.Second

// progress never makes a call wait for its client, except to stop.
type progress struct {
	stages chan string
	ended  chan struct{}
}

func reportProgress(ctx context.Context, request *sdk.CallToolRequest) progress {
	token := request.Params.GetProgressToken()
	if token == nil {
		return progress{}
	}
	p := progress{make(chan string, 8), make(chan struct{})}
	go func() {
		defer close(p.ended)
		for count, stage, more := 1.0, "working", true; ; count++ {
			select {
			case stage, more = <-p.stages:
			case <-time.After(heartbeat):
			}
			if !more || ctx.Err() != nil {
				return
			}
			_ = request.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: count, Message: stage})
		}
	}()
	return p
}

func (p progress) reach(stage string) {
	select {
	case p.stages <- stage:
	default:
	}
}

// stop waits, since no notice may follow the result.
func (p progress) stop() {
	if p.stages != nil {
		close(p.stages)
		<-p.ended
	}
}
