package migrate

import (
	"context"
	"log/slog"
	"maps"
	"math/rand/v2"
	"sync"
	"time"

	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/migrate/capture"
	"pplproxy/migrate/compare"
)

const (
	shadowQueue   = 32
	shadowTimeout = time.Minute
	// headStart lets the primary's reply leave before its shadow competes for a core.
	headStart = 2 * time.Millisecond
	// largestShadowed bounds the request and the reply that a waiting read holds.
	largestShadowed = 4 << 20
	// dropped counts the sampled reads that found the queue full, or were too large.
	dropped = "dropped"
)

// shadowRead is a read that the primary has answered.
type shadowRead struct {
	capture.Read
	route  *Route
	caller cluster.Caller
	due    time.Time
	// Both run off the request's path.
	primary func() capture.Reply
	repeat  func(context.Context) capture.Reply
}

// shadows repeats reads in the background, and never makes a request wait.
type shadows struct {
	queue   chan shadowRead
	capture *capture.Writer
	full    sync.Once
	counted func(route, outcome string)

	mu     sync.Mutex
	counts map[string]map[string]int // by route and outcome
}

func startShadows(ctx context.Context, workers int, file *capture.Writer, counted func(route, outcome string)) *shadows {
	s := &shadows{queue: make(chan shadowRead, shadowQueue), capture: file, counted: counted, counts: map[string]map[string]int{}}
	for range workers {
		go func() {
			for {
				select {
				case read := <-s.queue:
					time.Sleep(time.Until(read.due))
					outcome, _ := s.run(ctx, read) // Recover has logged it
					s.count(read.route, outcome)
				case <-ctx.Done():
					return
				}
			}
		}()
	}
	return s
}

func isSampled(route *Route) bool {
	return route != nil && route.Shadow != "" && rand.Float64() < *route.Sample
}

func (s *shadows) offer(read shadowRead) {
	read.due = time.Now().Add(headStart)
	select {
	case s.queue <- read:
	default:
		s.count(read.route, dropped)
	}
}

// run repeats a read, and returns how the two replies compare.
func (s *shadows) run(ctx context.Context, read shadowRead) (outcome string, err error) {
	outcome = compare.Failed.String()
	defer diag.Recover(&err)
	ctx, cancel := context.WithTimeout(cluster.WithCaller(ctx, read.caller), shadowTimeout)
	defer cancel()
	verdict := compare.Replies(read.Read, read.primary(), read.repeat(ctx), compare.DefaultTolerance)
	if verdict.Outcome >= compare.Failed {
		slog.Warn("shadowed read disagrees", "route", read.route.Index, "shadow", read.route.Shadow,
			"outcome", verdict.Outcome.String(), "why", verdict.Why)
	}
	if s.capture != nil {
		if err := s.capture.Add(read.Read, verdict.Outcome.String()); err != nil {
			s.full.Do(func() { slog.Warn("shadowed reads are not captured", "error", err.Error()) })
		}
	}
	return verdict.Outcome.String(), nil
}

func (s *shadows) count(route *Route, outcome string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.counts[route.Index] == nil {
		s.counts[route.Index] = map[string]int{}
	}
	s.counts[route.Index][outcome]++
	s.counted(route.Index, outcome)
}

func (s *shadows) countsOf(route *Route) map[string]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.counts[route.Index])
}
