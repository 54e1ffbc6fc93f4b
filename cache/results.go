package cache

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/engine"
	"pplproxy/internal/function"
	"pplproxy/internal/schema"
	"pplproxy/plan"
)

// lastCheck is what the last check of some sources found.
type lastCheck struct {
	evidence catalog.Evidence
	changes  int
}

// The history of a caller's queries, by their sources, by their results' keys, and by their plans without times.
var (
	lastChecks = catalog.NewFact[lastCheck](time.Hour)
	asked      = catalog.NewFact[bool](10 * time.Minute)
	moves      = catalog.NewFact[int](time.Hour)
)

// result is one query on its way through the cache of results.
type result struct {
	*Cache
	query   *engine.Query
	next    engine.Answerer
	sources []source
	started time.Time
	meter   *cluster.Meter

	key, sourcesKey, shapeKey catalog.Key
	// sharedKey names no caller. It is empty unless the cluster can show that another sees the same.
	sharedKey catalog.Key
	history   history
	last      lastCheck
}

// Results is an engine.Middleware. It answers from, and keeps, whole results.
func (c *Cache) Results(ctx context.Context, q *engine.Query, next engine.Answerer) (*engine.Result, error) {
	sources := sourcesOf(q)
	if outcome := bypass(q, sources); outcome != "" {
		answer, err := next(ctx, q)
		return withStatus(answer, func(s *engine.CacheStatus) { s.Outcome = outcome }), err
	}
	r := c.newResult(ctx, q, sources)
	r.next = next
	ctx, r.meter = cluster.WithMeter(ctx)
	r.noteAsked()
	switch d := r.decide(); d.check {
	case first:
		return r.checkFirst(ctx, d)
	case beside:
		return r.checkBeside(ctx, d)
	default:
		answer, err := next(ctx, q)
		return missed(answer, d, ""), err
	}
}

func (c *Cache) newResult(ctx context.Context, q *engine.Query, sources []source) *result {
	r := &result{Cache: c, query: q, sources: sources, started: time.Now()}
	if q.Plan.Volatility != function.Immutable {
		return r
	}
	outputs, _ := json.Marshal(q.Plan.Outputs) // of names and flags
	meaning := []string{string(contextOf(q)), plan.Fingerprint(q.Plan.Root), string(outputs), fmt.Sprintf("%q", q.Plan.Warnings)}
	for _, name := range q.Plan.UnmappedNames {
		meaning = append(meaning, name.Name)
	}
	var names []string
	for _, s := range sources {
		names = append(names, s.table.Identity())
	}
	meant := catalog.KeyOf(meaning...)
	r.key = catalog.KeyOf(catalog.CallerKey(ctx), meant)
	if !slices.ContainsFunc(sources, func(s source) bool { return !mapsWhole(s.table, cellsOf(s.fields)) }) {
		r.sharedKey = meant
	}
	r.sourcesKey = catalog.CallerKey(ctx, names)
	r.shapeKey = catalog.KeyOf(string(catalog.CallerKey(ctx)), meaning[0], plan.Fingerprint(withoutBounds(q.Plan.Root, nil)))

	r.last, r.history.wasChecked = lastChecks.Recall(q.Catalog, r.sourcesKey)
	r.history.changes = r.last.changes
	r.history.needsSnapshot = r.last.evidence.SomeCopies
	r.history.hasEntry = c.store.find(r.key) != nil || c.store.find(r.sharedKey) != nil
	r.history.wasAsked, _ = asked.Recall(q.Catalog, r.key)
	r.history.moves, _ = moves.Recall(q.Catalog, r.shapeKey)
	return r
}

func (r *result) decide() decision {
	control := r.query.Cache
	return decide(r.history, request{readsClock: r.key == "", noStore: control.NoStore, acceptsStale: control.MaxStale != nil})
}

func (r *result) noteAsked() {
	switch {
	case r.key == "":
	case !r.history.hasEntry && !r.history.wasAsked:
		asked.Remember(r.query.Catalog, r.key, true)
		moves.Remember(r.query.Catalog, r.shapeKey, r.history.moves+1)
	case r.history.moves != 1:
		moves.Remember(r.query.Catalog, r.shapeKey, 1)
	}
}

// check returns the evidence for the documents of each source, and after it that for the caller's access.
func (r *result) check(ctx context.Context) ([]catalog.Evidence, error) {
	access := catalog.Beside(func() ([]catalog.Evidence, error) { return catalog.Check(ctx, accessTo(r.query, r.sources)) })
	var dependencies []catalog.Dependency
	for _, s := range r.sources {
		dependencies = append(dependencies, catalog.Documents{Catalog: r.query.Catalog, Table: s.table})
	}
	seen, err := catalog.Check(ctx, dependencies)
	rights, refusal := access()
	if err = cmp.Or(refusal, err); err != nil {
		return nil, err
	}
	seen = append(seen, rights...)
	now := lastCheck{evidence: catalog.Join(seen...)}
	if r.history.wasChecked && now.evidence.Data != r.last.evidence.Data {
		now.changes = r.last.changes + 1
	}
	if now != r.last {
		lastChecks.Remember(r.query.Catalog, r.sourcesKey, now)
	}
	return seen, nil
}

func (r *result) checkFirst(ctx context.Context, d decision) (*engine.Result, error) {
	seen, err := r.check(ctx)
	if err != nil { // the query itself meets any refusal that the check met, and reports it
		answer, failure := r.next(ctx, r.query)
		return unchecked(answer, err), failure
	}
	now := catalog.Join(seen...)
	maxStale := *cmp.Or(r.query.Cache.MaxStale, new(time.Duration))
	stored, staleFor := r.store.get(r.key, now, maxStale)
	if stored == nil {
		stored, staleFor = r.store.get(r.sharedKey, now, maxStale)
	}
	if stored != nil {
		status := engine.CacheStatus{Outcome: "hit"}
		if staleFor > 0 {
			status.Outcome = fmt.Sprintf("hit; ttl=-%.0f", math.Ceil(staleFor.Seconds()))
		}
		return withStatus(stored.(*engine.Result), func(s *engine.CacheStatus) { *s = status }), nil
	}
	if !d.store {
		answer, err := r.next(ctx, r.query)
		return missed(answer, d, "not kept: the request says no-store"), err
	}
	if r.query.IsWatched() { // its watcher wants the rows as they come, and perhaps more of them
		return r.compute(ctx, d, seen)
	}
	answer, shared, err := r.flights.do(ctx, catalog.KeyOf(r.key, now.Access, now.Data), func() (*engine.Result, error) {
		return r.compute(ctx, d, seen)
	})
	if shared {
		answer = withStatus(answer, func(s *engine.CacheStatus) { *s = engine.CacheStatus{Outcome: "fwd=miss; collapsed"} })
	}
	return answer, err
}

// compute runs the query after a check. Where that could not count all copies of a shard, it runs in a snapshot.
func (r *result) compute(ctx context.Context, d decision, seen []catalog.Evidence) (*engine.Result, error) {
	q := r.query
	for i, s := range r.sources {
		if !seen[i].SomeCopies {
			continue
		}
		snapshot, err := q.Catalog.Clusters[s.table.Cluster].OpenSnapshot(ctx, s.table)
		if err != nil {
			answer, err := r.next(ctx, r.query)
			return unchecked(answer, catalog.Unprovable("replicas-unchecked")), err
		}
		defer snapshot.Close(ctx)
		r.sources[i].table = snapshot.Pin(s.table)
		q = q.With(func(q *engine.Query) { q.Root = plan.ViewedAs(q.Root, r.sources[i].table) })
	}
	answer, err := r.next(ctx, q)
	if err != nil {
		return nil, err
	}
	return r.keep(ctx, d, answer, seen), nil
}

func (r *result) checkBeside(ctx context.Context, d decision) (*engine.Result, error) {
	check := catalog.Beside(func() ([]catalog.Evidence, error) { return r.check(ctx) })
	answer, err := r.next(ctx, r.query)
	if err != nil {
		return nil, err
	}
	seen, err := check()
	switch {
	case err != nil:
		return unchecked(answer, err), nil
	case catalog.Join(seen...) != r.last.evidence: // which was seen before the search began
		return missed(answer, d, "not kept: its source has changed since the check before"), nil
	}
	return r.keep(ctx, d, answer, seen), nil
}

// keep stores an answer under evidence that held when its search began.
func (r *result) keep(ctx context.Context, d decision, answer *engine.Result, seen []catalog.Evidence) *engine.Result {
	bytes := sizeOfResult(answer)
	if r.query.IsWatched() && answer.IsCut() { // its warnings may be about the later rows
		return missed(answer, d, "not kept: it is longer than the row limit")
	}
	if r.query.Env.ReadToday() {
		return missed(answer, d, "not kept: it reads the date")
	}
	if !r.store.fits(bytes, resultShare) {
		return missed(answer, d, "not kept: it is over an eighth of the cache")
	}
	mayShare := catalog.Beside(func() (bool, error) { return r.mayShare(ctx, answer), nil })
	seen, isUnchanged := r.recount(ctx, seen)
	isShared, _ := mayShare()
	if !isUnchanged || r.query.Verified() != nil {
		return missed(answer, d, "not kept: its source changed meanwhile")
	}
	if !r.store.put(r.key, catalog.Join(seen...), r.started, answer, bytes) {
		return missed(answer, d, "not kept: the cache is full of answers in more use")
	}
	if isShared {
		r.store.put(r.sharedKey, catalog.Join(seen...), r.started, answer, bytes)
	}
	return withStatus(missed(answer, d, ""), func(s *engine.CacheStatus) { s.Outcome += "; stored" })
}

// mayShare reports whether an answer is worth one more check for other callers' sake, and passes it.
func (r *result) mayShare(ctx context.Context, answer *engine.Result) bool {
	const costlyReplies = 256 << 10
	if r.sharedKey == "" || (!answer.Cache.IsCostly && r.meter.Usage().ReplyBytes < costlyReplies) {
		return false
	}
	return !slices.ContainsFunc(r.sources, func(s source) bool {
		sight, err := r.query.Catalog.SightOf(ctx, s.table)
		return err != nil || !holds(ctx, r.query.Catalog, sight, append(cellsOf(s.fields), schema.Cell{Path: "_id"}))
	})
}

// recount proves by a second count which documents the query read. Statistics need none: they never return to earlier values.
func (r *result) recount(ctx context.Context, before []catalog.Evidence) (_ []catalog.Evidence, holds bool) {
	after := slices.Clone(before)
	for i, s := range r.sources {
		if !before[i].Counted {
			continue
		}
		var err error
		after[i], err = catalog.Documents{Catalog: r.query.Catalog, Table: s.table}.Check(ctx)
		if err != nil || (s.table.View.Snapshot == "" && after[i] != before[i]) {
			return nil, false
		}
	}
	return after, true
}

func missed(answer *engine.Result, d decision, whyNotKept string) *engine.Result {
	return withStatus(answer, func(s *engine.CacheStatus) {
		s.Outcome = "fwd=miss"
		s.Reasons = slices.DeleteFunc(slices.Concat([]string{d.why, whyNotKept}, s.Reasons), func(why string) bool { return why == "" })
	})
}

func unchecked(answer *engine.Result, failure error) *engine.Result {
	return withStatus(answer, func(s *engine.CacheStatus) {
		if s.Slices == 0 {
			*s = engine.CacheStatus{Outcome: failedCheck(failure), Source: s.Source}
			return
		}
		reason, _ := errors.AsType[catalog.Unprovable](failure)
		s.Outcome = "fwd=miss"
		s.Reasons = append([]string{"not kept: " + string(cmp.Or(reason, "check-failed"))}, s.Reasons...)
	})
}
