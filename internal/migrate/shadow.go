package migrate

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"pplproxy/internal/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/engine"
	"pplproxy/internal/migrate/capture"
	"pplproxy/internal/migrate/compare"
	"pplproxy/internal/value"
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

	mu     sync.Mutex
	counts map[string]map[string]int // by route and outcome
}

func startShadows(ctx context.Context, workers int, file *capture.Writer) *shadows {
	s := &shadows{queue: make(chan shadowRead, shadowQueue), capture: file, counts: map[string]map[string]int{}}
	for range workers {
		go func() {
			for {
				select {
				case read := <-s.queue:
					time.Sleep(time.Until(read.due))
					s.run(ctx, read)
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

func (s *shadows) run(ctx context.Context, read shadowRead) {
	defer func() {
		if fault := recover(); fault != nil {
			slog.Error("shadowed read panicked", "panic", fault)
			s.count(read.route, compare.Failed.String())
		}
	}()
	ctx, cancel := context.WithTimeout(cluster.WithCaller(ctx, read.caller), shadowTimeout)
	defer cancel()
	verdict := compare.Replies(read.Read, read.primary(), read.repeat(ctx), compare.DefaultTolerance)
	if verdict.Outcome >= compare.Failed {
		slog.Warn("shadowed read disagrees", "route", read.route.Index, "shadow", read.route.Shadow, "outcome", verdict.Outcome.String(), "why", verdict.Why)
	}
	if s.capture != nil {
		if err := s.capture.Add(read.Read, verdict.Outcome.String()); err != nil {
			s.full.Do(func() { slog.Warn("shadowed reads are not captured", "error", err.Error()) })
		}
	}
	s.count(read.route, verdict.Outcome.String())
}

func (s *shadows) count(route *Route, outcome string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.counts[route.Index] == nil {
		s.counts[route.Index] = map[string]int{}
	}
	s.counts[route.Index][outcome]++
}

func (s *shadows) countsOf(route *Route) map[string]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.counts[route.Index])
}

type answerer = func(context.Context, *engine.Query) (*engine.Result, error)

// ShadowQueries wraps the engine's Answer.
func (r *Router) ShadowQueries(answer answerer) answerer {
	return func(ctx context.Context, q *engine.Query) (*engine.Result, error) {
		result, err := answer(ctx, q)
		pinned := r.readingOf(ctx)
		route := pinned.shadowed.Load()
		if err != nil || !isSampled(route) {
			return result, err
		}
		if len(result.Rows) > 0 && result.Rows[0].Size()*int64(len(result.Rows)) > 4*largestShadowed {
			r.shadows.count(route, dropped)
			return result, nil
		}
		request := q.Request
		r.shadows.offer(shadowRead{
			Read: capture.Read{PPL: request.Text, FetchSize: request.FetchSize}, route: route, caller: cluster.CallerOf(ctx),
			primary: func() capture.Reply { return replyOf(result, nil) },
			repeat: func(ctx context.Context) capture.Reply {
				ctx = context.WithValue(ctx, readingKey{}, &reading{routes: pinned.routes, onShadow: true})
				again, err := r.Engine.Prepare(ctx, request)
				if err != nil {
					return replyOf(nil, err)
				}
				return replyOf(again.Collect(ctx))
			},
		})
		return result, nil
	}
}

// replyOf writes as much of a PPL reply as a comparison reads.
func replyOf(result *engine.Result, err error) capture.Reply {
	if err != nil {
		status := http.StatusInternalServerError
		if refusal, ok := errors.AsType[*cluster.Error](err); ok {
			status = refusal.Status
		} else if fault, ok := errors.AsType[*diag.Error](err); ok && fault.Code != diag.Overloaded {
			status = http.StatusBadRequest
		}
		return capture.Reply{Status: status, Body: `{"error":` + value.Quote(err.Error()) + `}`}
	}
	var columns, rows, warnings []value.Value
	for _, c := range result.Columns {
		columns = append(columns, value.OfStruct([]value.Member{{Name: "name", Value: value.OfString(c.Name)}, {Name: "type", Value: value.OfString(c.Type.String())}}))
	}
	for _, row := range result.Rows {
		rows = append(rows, value.OfArray(row))
	}
	for _, warning := range result.Warnings {
		warnings = append(warnings, value.OfString(warning))
	}
	return capture.Reply{Status: http.StatusOK, Body: string(value.AppendJSON(nil, value.OfStruct([]value.Member{
		{Name: "schema", Value: value.OfArray(columns)}, {Name: "datarows", Value: value.OfArray(rows)}, {Name: "warnings", Value: value.OfArray(warnings)},
	})))}
}
