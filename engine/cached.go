package engine

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"time"

	"pplproxy/cache"
	"pplproxy/cluster"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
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
		status := c.bypass()
		if status == "" {
			pinned := c.identify(ctx)
			var err error
			if c.states, c.token, err = c.probe(pinned); err == nil {
				return c.answer(pinned)
			}
			// The query itself meets any refusal that the probe met, and reports it.
			reason, _ := errors.AsType[cache.Unprovable](err)
			status = "fwd=bypass; detail=" + string(cmp.Or(reason, "check-failed"))
		}
		result, err := next(ctx, q)
		return result.withStatus(status), err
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
	caller  cache.Key
	// context stands for all that decides a plan's rows, beside the plan and the data.
	context cache.Key
	states  map[string]*cache.State // by source
	token   cache.Token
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

// identify returns a context in which the probes and the query read the same shard
// copies, as do this caller's other queries of these sources.
func (c *cachedQuery) identify(ctx context.Context) context.Context {
	c.caller = cache.KeyOf(fmt.Sprintf("%q", cluster.CallerOf(ctx).Header))
	copies := c.caller
	for _, source := range c.sources {
		copies = cache.KeyOf(string(copies), source.Table.String())
	}
	// A time of day is compared with a timestamp as of today.
	options := fmt.Sprint(c.Env.Settings, c.NoPushdown, c.Without, c.Force, c.Env.Now.Format(time.DateOnly))
	c.context = cache.KeyOf(string(copies), options)
	return cluster.WithCopies(ctx, "pplproxy-"+hex.EncodeToString([]byte(copies[:4])))
}

func (c *cachedQuery) probe(ctx context.Context) (map[string]*cache.State, cache.Token, error) {
	states, tokens := map[string]*cache.State{}, []cache.Token(nil)
	for _, source := range c.sources {
		state, err := cache.Prober{Cluster: c.engine.Clusters[source.Table.Cluster], Notes: c.store, Caller: c.caller}.Probe(ctx, source)
		if err != nil {
			return nil, cache.Token{}, err
		}
		states[source.Table.String()], tokens = state, append(tokens, state.Token())
	}
	return states, cache.Join(tokens...), nil
}

func (c *cachedQuery) answer(ctx context.Context) (*Result, error) {
	shape := fmt.Sprintf("%#v%q", c.Plan.Outputs, c.Plan.Warnings)
	for _, unmappedName := range c.Plan.UnmappedNames {
		shape += fmt.Sprintf("%q", unmappedName.Name)
	}
	key := cache.KeyOf(string(c.context), plan.Fingerprint(c.Plan.Root), shape)
	var maxStale time.Duration
	if c.Cache.MaxStale != nil {
		maxStale = *c.Cache.MaxStale
	}
	if stored, staleFor := c.store.Get(key, c.token, maxStale); staleFor > 0 {
		return stored.(*Result).withStatus(fmt.Sprintf("hit; ttl=-%.0f", math.Ceil(staleFor.Seconds()))), nil
	} else if stored != nil {
		return stored.(*Result).withStatus("hit"), nil
	}
	if c.Plan.Volatility != function.Immutable {
		return c.compute(ctx, key)
	}
	result, shared, err := c.flights.Do(ctx, cache.KeyOf(key, c.token.Access, c.token.Data), func() (*Result, error) { return c.compute(ctx, key) })
	if shared {
		result = result.withStatus("fwd=miss; collapsed")
	}
	return result, err
}

func (c *cachedQuery) compute(ctx context.Context, key cache.Key) (*Result, error) {
	parts, reading := &parts{cachedQuery: c}, ctx
	if c.counted() {
		reading = cluster.WithCopies(ctx, cluster.Primaries)
	}
	result, err := c.next(reading, c.running(parts.substitute(reading, c.root, false)))
	if err != nil {
		return nil, err
	}
	status := "fwd=miss"
	if readsClock := c.Plan.Volatility != function.Immutable; !c.Cache.NoStore && (!readsClock || len(parts.fresh) > 0) {
		after := c.statesAfter(ctx)
		parts.keep(after)
		if !readsClock && c.unchanged(after) && c.store.Put(key, c.token, c.started, result, sizeOf(result.Rows)) {
			status += "; stored"
		}
	}
	if parts.reused > 0 {
		status += fmt.Sprintf(`; detail="reused %d of %d parts"`, parts.reused, parts.total)
	}
	return result.withStatus(status), nil
}

// statesAfter probes again if the first probe cannot vouch for what the query read.
func (c *cachedQuery) statesAfter(ctx context.Context) map[string]*cache.State {
	if !c.counted() {
		return c.states
	}
	after, _, _ := c.probe(ctx) // without states nothing is stored
	return after
}

func (c *cachedQuery) counted() bool {
	for _, state := range c.states {
		if state.Counted {
			return true
		}
	}
	return false
}

func (c *cachedQuery) unchanged(after map[string]*cache.State) bool {
	for name, state := range c.states {
		if after[name] == nil || after[name].Token() != state.Token() {
			return false
		}
	}
	return true
}

func sizeOf(rows []value.Row) (bytes int64) {
	for _, row := range rows {
		bytes += row.Size()
	}
	return bytes
}
