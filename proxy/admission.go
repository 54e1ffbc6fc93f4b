package proxy

import (
	"context"
	"slices"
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

// gate lets queries run in their order of arrival. No one caller gets all turns or keeps others
// out of the queue, and exports, which a reader can stall, get at most half.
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
	// places are those that it has in the queue, oldest first.
	places []chan struct{}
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
		if err := g.await(ctx, s, turns[held], deadline); err != nil {
			leave()
			return nil, err
		}
	}
	return leave, nil
}

func (g *gate) await(ctx context.Context, s *share, turn chan struct{}, deadline time.Time) error {
	select {
	case turn <- struct{}{}:
		return nil
	default:
	}
	if place := g.queue(s); place != nil {
		defer g.unqueue(s, place)
		select {
		case turn <- struct{}{}:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-place:
		case <-time.After(time.Until(deadline)):
		}
	}
	return diag.New(diag.Overloaded, "the proxy is already running %d queries", cap(turn)).
		Hint("try again shortly, or raise limits.concurrent")
}

// queue returns a place in the queue, which is closed if it is taken away, or nil if there is none.
// In a full queue, the caller with the most queries gives up its latest place to one with fewer.
func (g *gate) queue(s *share) chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.waiting.Load() >= int64(g.Queue) {
		busiest := s
		for _, other := range g.callers {
			if len(other.places) > 0 && other.users > busiest.users {
				busiest = other
			}
		}
		if busiest == s {
			return nil
		}
		last := len(busiest.places) - 1
		close(busiest.places[last])
		busiest.places = busiest.places[:last]
		g.waiting.Add(-1)
	}
	place := make(chan struct{})
	s.places = append(s.places, place)
	g.waiting.Add(1)
	return place
}

func (g *gate) unqueue(s *share, place chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if i := slices.Index(s.places, place); i >= 0 {
		s.places = slices.Delete(s.places, i, i+1)
		g.waiting.Add(-1)
	}
}

// deadline is the shorter of the plugin setting and the limit, and the name of that one.
func (l Limits) deadline(setting time.Duration) (time.Duration, string) {
	if setting > 0 && setting <= l.QueryTime {
		return setting, "plugins.ppl.query.timeout"
	}
	return l.QueryTime, "limits.query_time"
}
