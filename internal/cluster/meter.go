package cluster

import (
	"context"
	"slices"
	"sync"
	"time"
)

// Meter measures the requests made with one context. It is safe for concurrent use.
type Meter struct {
	outer    *Meter // also measures what this one does
	mu       sync.Mutex
	usage    Usage
	inFlight int
	since    time.Time
}

// Usage is what a Meter saw.
type Usage struct {
	Requests, ReplyBytes int
	// Time is how long at least one request was under way.
	Time time.Duration
	// Strategies are the ways of reading that were tried, each once.
	Strategies []string
}

type meterKey struct{}

// WithMeter returns a context whose requests the returned meter measures.
func WithMeter(ctx context.Context) (context.Context, *Meter) {
	outer, _ := ctx.Value(meterKey{}).(*Meter)
	m := &Meter{outer: outer}
	return context.WithValue(ctx, meterKey{}, m), m
}

// Usage returns the totals so far.
func (m *Meter) Usage() Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.add(0)
	return m.usage
}

func (m *Meter) add(inFlight int) {
	now := time.Now()
	if m.inFlight > 0 {
		m.usage.Time += now.Sub(m.since)
	}
	m.inFlight, m.since = m.inFlight+inFlight, now
}

// NoteStrategy tells the context's meters how its requests read.
func NoteStrategy(ctx context.Context, strategy string) {
	m, _ := ctx.Value(meterKey{}).(*Meter)
	m.record(0, Usage{Strategies: []string{strategy}})
}

// measure notes the start of a request, and returns what notes its end.
func measure(ctx context.Context) func(replyBytes int) {
	inner, _ := ctx.Value(meterKey{}).(*Meter)
	inner.record(1, Usage{Requests: 1})
	return func(replyBytes int) { inner.record(-1, Usage{ReplyBytes: replyBytes}) }
}

func (m *Meter) record(inFlight int, more Usage) {
	for ; m != nil; m = m.outer {
		m.mu.Lock()
		m.add(inFlight)
		m.usage.Requests += more.Requests
		m.usage.ReplyBytes += more.ReplyBytes
		for _, strategy := range more.Strategies {
			if !slices.Contains(m.usage.Strategies, strategy) {
				m.usage.Strategies = append(m.usage.Strategies, strategy)
			}
		}
		m.mu.Unlock()
	}
}
