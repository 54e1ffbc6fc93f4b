package cache

import (
	"context"
	"sync"

	"pplproxy/catalog"
)

// flights runs equal work once at a time. The zero value is ready to use.
type flights[T any] struct {
	mu      sync.Mutex
	running map[catalog.Key]*flight[T]
}

type flight[T any] struct {
	done     chan struct{}
	result   T
	err      error
	finished bool // false if its caller left or it panicked
}

// do runs work, or waits for a run that has the same key. Work runs for its own
// caller, so if that one leaves, a waiting one takes over.
func (f *flights[T]) do(ctx context.Context, key catalog.Key, work func() (T, error)) (result T, shared bool, err error) {
	for {
		current, leads := f.join(key)
		if leads {
			defer f.land(key, current)
			current.result, current.err = work()
			current.finished = current.err == nil || ctx.Err() == nil
			return current.result, false, current.err
		}
		select {
		case <-ctx.Done():
			return result, false, context.Cause(ctx)
		case <-current.done:
			if current.finished {
				return current.result, true, current.err
			}
		}
	}
}

func (f *flights[T]) join(key catalog.Key) (current *flight[T], leads bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if current = f.running[key]; current != nil {
		return current, false
	}
	if f.running == nil {
		f.running = map[catalog.Key]*flight[T]{}
	}
	f.running[key] = &flight[T]{done: make(chan struct{})}
	return f.running[key], true
}

func (f *flights[T]) land(key catalog.Key, current *flight[T]) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.running, key)
	close(current.done)
}
