package proxy

import (
	"context"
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

// gate lets queries run in their order of arrival.
type gate struct {
	Limits
	running chan struct{}
	waiting atomic.Int64
}

func newGate(limits Limits) *gate {
	return &gate{Limits: limits, running: make(chan struct{}, limits.Concurrent)}
}

// enter waits for a turn. Unless it fails, leave must follow.
func (g *gate) enter(ctx context.Context) error {
	select {
	case g.running <- struct{}{}:
		return nil
	default:
	}
	defer g.waiting.Add(-1)
	if g.waiting.Add(1) <= int64(g.Queue) {
		select {
		case g.running <- struct{}{}:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(g.QueueTime):
		}
	}
	return diag.New(diag.Overloaded, "the proxy is already running %d queries", g.Concurrent).
		Hint("try again shortly, or raise limits.concurrent")
}

func (g *gate) leave() { <-g.running }

// deadline is the shorter of the plugin setting and the limit, and the name of that one.
func (l Limits) deadline(setting time.Duration) (time.Duration, string) {
	if setting > 0 && setting <= l.QueryTime {
		return setting, "plugins.ppl.query.timeout"
	}
	return l.QueryTime, "limits.query_time"
}
