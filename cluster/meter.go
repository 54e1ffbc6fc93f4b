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
	// Fallbacks are the features that were given up, each once.
	Fallbacks []Fallback
}

// Fallback is one feature that a query gave up.
type Fallback struct {
	Feature string `json:"feature"`
	Why     string `json:"why"`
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

// NoteFallback tells the context's meters what its query gave up.
func NoteFallback(ctx context.Context, fallback Fallback) {
	m, _ := ctx.Value(meterKey{}).(*Meter)
	m.record(0, Usage{Fallbacks: []Fallback{fallback}})
}

func appendNew[T comparable](list, more []T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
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
		m.usage.Strategies, m.usage.Fallbacks = appendNew(m.usage.Strategies, more.Strategies), appendNew(m.usage.Fallbacks, more.Fallbacks)
		m.mu.Unlock()
	}
}
