package proxy

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"pplproxy/internal/diag"
)

// Limits bound the requests that the proxy answers itself. Passthrough has none.
type Limits struct {
	// Body is the most bytes, decompressed, in a request, and QueryLength in its query.
	Body, QueryLength int64
	// QueryTime caps the plugin setting.
	QueryTime time.Duration
	// Concurrent queries run, and Queue more wait for up to QueueTime.
	Concurrent, Queue int
	QueueTime         time.Duration
}

// gate lets queries run in their order of arrival. No one caller gets all turns, and
// exports, which a reader can stall, get at most half.
type gate struct {
	Limits
	running, exporting chan struct{}
	waiting, writing   atomic.Int64

	mu      sync.Mutex
	callers map[string]*share
}

// share is the turns of one caller, for as long as it has or awaits any.
type share struct {
	running, exporting chan struct{}
	users              int
}

func newGate(limits Limits) *gate {
	return &gate{
		Limits: limits, running: make(chan struct{}, limits.Concurrent), exporting: make(chan struct{}, max(limits.Concurrent/2, 1)),
		callers: map[string]*share{},
	}
}

func (g *gate) shareOf(caller string, users int) *share {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.callers[caller]
	if s == nil {
		s = &share{running: make(chan struct{}, g.Concurrent-g.Concurrent/8), exporting: make(chan struct{}, max(g.Concurrent*3/8, 1))}
	}
	s.users, g.callers[caller] = s.users+users, s
	if s.users == 0 {
		delete(g.callers, caller)
	}
	return s
}

// enter waits for a turn, and returns what ends it. That may be called more than once.
func (g *gate) enter(ctx context.Context, caller string, export bool) (leave func(), err error) {
	s, held := g.shareOf(caller, 1), 0
	turns := []chan struct{}{s.running, g.running}
	if export {
		turns = append([]chan struct{}{s.exporting, g.exporting}, turns...)
	}
	leave = sync.OnceFunc(func() {
		for _, turn := range turns[:held] {
			<-turn
		}
		g.shareOf(caller, -1)
	})
	for deadline := time.Now().Add(g.QueueTime); held < len(turns); held++ {
		if err := g.await(ctx, turns[held], deadline); err != nil {
			leave()
			return nil, err
		}
	}
	return leave, nil
}

func (g *gate) await(ctx context.Context, turn chan struct{}, deadline time.Time) error {
	select {
	case turn <- struct{}{}:
		return nil
	default:
	}
	defer g.waiting.Add(-1)
	if g.waiting.Add(1) <= int64(g.Queue) {
		select {
		case turn <- struct{}{}:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(time.Until(deadline)):
		}
	}
	return diag.New(diag.Overloaded, "the proxy is already running %d queries", cap(turn)).
		Hint("try again shortly, or raise limits.concurrent")
}

// deadline is the shorter of the plugin setting and the limit, and the name of that one.
func (l Limits) deadline(setting time.Duration) (time.Duration, string) {
	if setting > 0 && setting <= l.QueryTime {
		return setting, "plugins.ppl.query.timeout"
	}
	return l.QueryTime, "limits.query_time"
}
