package pypi

import (
	"context"
	"sync"
)

// tasks runs work in the background, once for each key.
type tasks[T any] struct {
	mu      sync.Mutex
	started map[string]*task[T]
}

type task[T any] struct {
	cancel context.CancelFunc
	done   chan struct{}
	value  T
	err    error
}

// start returns the key's task, which it starts if there is none yet.
func (ts *tasks[T]) start(ctx context.Context, key string, work func(context.Context) (T, error)) *task[T] {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if t := ts.started[key]; t != nil {
		return t
	}
	ctx, cancel := context.WithCancel(ctx)
	t := &task[T]{cancel: cancel, done: make(chan struct{})}
	if ts.started == nil {
		ts.started = map[string]*task[T]{}
	}
	ts.started[key] = t
	go func() {
		defer close(t.done)
		t.value, t.err = work(ctx)
	}()
	return t
}

func (ts *tasks[T]) has(key string) bool {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	return ts.started[key] != nil
}

// wait gives up when ctx ends, and leaves the task running for others.
func (t *task[T]) wait(ctx context.Context) (T, error) {
	select {
	case <-t.done:
		return t.value, t.err
	case <-ctx.Done():
		return *new(T), ctx.Err()
	}
}

// stopExcept ends every task whose key is not kept, and waits for them.
func (ts *tasks[T]) stopExcept(keep map[string]bool) {
	var stopped []*task[T]
	ts.mu.Lock()
	for key, t := range ts.started {
		if !keep[key] {
			t.cancel()
			stopped = append(stopped, t)
		}
	}
	ts.mu.Unlock()
	for _, t := range stopped {
		<-t.done
	}
}
