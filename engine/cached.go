package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"pplproxy/cache"
	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/function"
	"pplproxy/plan"
)

// Caching returns the middleware that keeps results and their parts in so many bytes.
func Caching(bytes int64) (Middleware, error) {
	store, err := cache.NewStore(bytes)
	if err != nil {
		return nil, err
	}
	flights := &cache.Flights[*Result]{}
	return func(ctx context.Context, q *Query, next Answerer) (*Result, error) {
		c := &cachedQuery{Query: q, next: next, store: store, flights: flights, started: time.Now()}
		if status := c.bypass(); status != "" {
			return c.pass(ctx, status)
		}
		return c.answer(ctx)
	}, nil
}

func (r *Result) withStatus(status string) *Result {
	if r == nil {
		return nil
	}
	labelled := *r
	labelled.CacheStatus = status
	return &labelled
}

// cachedQuery is one query on its way through the cache.
type cachedQuery struct {
	*Query
	next    Answerer
	store   *cache.Store
	flights *cache.Flights[*Result]
	started time.Time

	sources []cache.Source
	prober  cache.Prober
	// context stands for all that decides a plan's rows, beside the plan and the data.
	context cache.Key
}

// bypass returns the status of a query that the cache leaves alone, or "".
func (c *cachedQuery) bypass() string {
	switch {
	case c.Cache.NoCache || c.Profile:
		return "fwd=request"
	case c.Plan.Volatility == function.PerRow:
		return "fwd=bypass; detail=random"
	}
	plans := []plan.Node{c.Plan.Root}
	for _, unmappedName := range c.Plan.UnmappedNames {
		if unmappedName.ExistenceCheck != nil {
			plans = append(plans, unmappedName.ExistenceCheck)
		}
	}
	if c.sources = cache.Sources(plans...); len(c.sources) == 0 {
		return "fwd=bypass; detail=no-documents"
	}
	return ""
}

func (c *cachedQuery) pass(ctx context.Context, status string) (*Result, error) {
	result, err := c.next(ctx, c.Query)
	return result.withStatus(status), err
}

// probed is the sources at one moment.
type probed struct {
	states  []*cache.State
	token   cache.Token
	counted bool
}

func (c *cachedQuery) probe(each func(i int, source cache.Source) (*cache.State, error)) (all probed, failure error) {
	var probes []func() (*cache.State, error)
	for i, source := range c.sources {
		probes = append(probes, catalog.Beside(func() (*cache.State, error) { return each(i, source) }))
	}
	for _, probe := range probes {
		state, err := probe()
		failure = cmp.Or(failure, err)
		if err == nil {
			all = probed{append(all.states, state), cache.Join(all.token, state.Token()), all.counted || state.Counted}
		}
	}
	return all, failure
}

// history is what the last probe of some sources found.
type history struct {
	token cache.Token
	// changes counts the probes in a row that found other data.
	changes int
	at      time.Time
}

// After so many changes in a row a hit is unlikely, so a query on a distant cluster does not wait for the probe.
const busyChanges = 3

// A new query is not probed for at all if its source was busy so lately, or its window has moved so often in a row.
const busyFor, slidingMoves = 10 * time.Second, 3

// slides counts the runs in a row in which only the query's times were new, and reports whether they are many.
func (c *cachedQuery) slides(isNew bool) bool {
	shape := cache.KeyOf(string(c.context), "moves", plan.Fingerprint(cache.WithoutTimes(c.Plan.Root)))
	moves, _ := c.store.Peek(shape).(int)
	if !isNew {
		moves = 0
	}
	c.store.Put(shape, cache.Token{}, c.started, moves+1, 0)
	return moves >= slidingMoves
}

func (c *cachedQuery) answer(ctx context.Context) (*Result, error) {
	c.prober = cache.Prober{Catalog: c.engine.Catalog, Notes: c.store, Caller: cache.KeyOf(fmt.Sprintf("%q", cluster.CallerOf(ctx).Header))}
	c.context = cache.KeyOf(string(c.prober.Caller), fmt.Sprint(c.Env.Settings, c.NoPushdown, c.Without, c.Force, c.SourceCheck, c.TimeZone))
	if c.Plan.Volatility != function.Immutable { // it will never be asked again
		return c.compute(ctx, nil)
	}
	sources := c.prober.Caller
	for _, source := range c.sources {
		sources = cache.KeyOf(string(sources), source.Table.String())
	}
	key := c.resultKey()
	// A query that was asked before may be running now, and then this one should share its answer.
	asked := cache.KeyOf(key, "asked")
	isNew := c.store.Peek(key) == nil && !c.store.Noted(asked)
	if isNew {
		c.store.Note(asked)
	}
	last, probedBefore := c.store.Peek(sources).(history)
	isBusy := last.changes >= busyChanges
	if c.Cache.MaxStale == nil && (c.slides(isNew) || (isNew && isBusy && time.Since(last.at) < busyFor)) {
		return c.compute(ctx, nil)
	}
	probe := catalog.Beside(func() (probed, error) {
		now, err := c.probe(func(_ int, source cache.Source) (*cache.State, error) { return c.prober.Probe(ctx, source, true) })
		next := history{token: now.token, at: c.started}
		if probedBefore && last.token.Data != now.token.Data {
			next.changes = last.changes + 1
		}
		if err == nil {
			c.store.Put(sources, cache.Token{}, c.started, next, 0)
		}
		return now, err
	})
	var result *Result
	distant := c.engine.Clusters[c.sources[0].Table.Cluster].IsDistant()
	if distant && probedBefore && c.Cache.MaxStale == nil && (isBusy || isNew) {
		var err error
		if result, err = c.compute(ctx, probe); err != nil {
			return nil, err
		}
	}
	now, err := probe()
	switch reason, _ := errors.AsType[cache.Unprovable](err); {
	case result != nil:
		// What held both before and after the query held during it.
		return c.keep(key, now, result, err == nil && !now.counted && now.token == last.token), nil
	case err != nil: // the query itself meets any refusal that the probe met, and reports it
		return c.pass(ctx, "fwd=bypass; detail="+string(cmp.Or(reason, "check-failed")))
	}
	if stored, staleFor := c.store.Get(key, now.token, *cmp.Or(c.Cache.MaxStale, new(time.Duration))); staleFor > 0 {
		return stored.(*Result).withStatus(fmt.Sprintf("hit; ttl=-%.0f", math.Ceil(staleFor.Seconds()))), nil
	} else if stored != nil {
		return stored.(*Result).withStatus("hit"), nil
	}
	result, shared, err := c.flights.Do(ctx, cache.KeyOf(key, now.token.Access, now.token.Data), func() (*Result, error) {
		if now.counted && !c.Cache.NoStore {
			return c.computeCounted(ctx, key, now)
		}
		result, err := c.compute(ctx, probe)
		return c.keep(key, now, result, err == nil), err
	})
	if shared {
		result = result.withStatus("fwd=miss; collapsed")
	}
	return result, err
}

func (c *cachedQuery) resultKey() cache.Key {
	outputs, _ := json.Marshal(c.Plan.Outputs) // of names and flags
	key := cache.KeyOf(string(c.context), plan.Fingerprint(c.Plan.Root), string(outputs), fmt.Sprintf("%q", c.Plan.Warnings))
	for _, unmappedName := range c.Plan.UnmappedNames {
		key = cache.KeyOf(string(key), unmappedName.Name)
	}
	return key
}

// computeCounted proves by a second count which documents the query read.
func (c *cachedQuery) computeCounted(ctx context.Context, key cache.Key, before probed) (*Result, error) {
	snapshots := make([]*cluster.Snapshot, len(c.sources))
	for i, source := range c.sources {
		if state := before.states[i]; state.Counted && !state.AllCopies {
			snapshot, err := c.engine.Clusters[source.Table.Cluster].OpenSnapshot(ctx, source.Table.Pattern)
			if err != nil {
				return c.pass(ctx, "fwd=bypass; detail=replicas-unchecked")
			}
			defer snapshot.Close(ctx)
			ctx, snapshots[i] = snapshot.Pin(ctx, source.Table.Pattern), snapshot
		}
	}
	result, err := c.compute(ctx, func() (probed, error) { return before, nil })
	if err != nil {
		return nil, err
	}
	seen, err := c.probe(func(i int, source cache.Source) (*cache.State, error) {
		earlier := before.states[i]
		if !earlier.Counted { // statistics never return to earlier values
			return earlier, nil
		}
		after, err := c.prober.Recount(ctx, source.Table, earlier, snapshots[i])
		if err == nil && snapshots[i] == nil && (after.Token() != earlier.Token() || !after.AllCopies) {
			err = errOutdated
		}
		return after, err
	})
	return c.keep(key, seen, result, err == nil), nil
}

// keep stores a result that is proven to belong to a state.
func (c *cachedQuery) keep(key cache.Key, state probed, result *Result, proven bool) *Result {
	if proven && !c.Cache.NoStore && !c.Env.ReadToday() && c.store.Put(key, state.token, c.started, result, cache.SizeOf(result.Rows)) {
		return result.withStatus(strings.Replace(result.CacheStatus, "fwd=miss", "fwd=miss; stored", 1))
	}
	return result
}
