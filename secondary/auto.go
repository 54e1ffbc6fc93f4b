package secondary

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"pplproxy/cluster"
	"pplproxy/engine"
	"pplproxy/plan"
)

const (
	mostSuggestions, mostCallers = 1000, 100
	// bytesPerDocument is the assumed size of a record and an entry, before there are any.
	bytesPerDocument = 150
)

// usage is what this proxy has seen of queries.
type usage struct {
	sync.Mutex
	slow map[Spec]*slowFilter
	used map[string]bool // stores, since that was last published
}

type slowFilter struct {
	queries int
	last    time.Time
	// considered is the count at which an automatic index was last thought of.
	considered int
	callers    map[string]int // queries, by a digest of the credentials
}

func callerKey(ctx context.Context) string {
	return digest(fmt.Sprintf("%q", cluster.CallerOf(ctx).Header))
}

func (u *usage) noteUse(store string) {
	u.Lock()
	defer u.Unlock()
	if u.used == nil {
		u.used = map[string]bool{}
	}
	u.used[store] = true
}

func (u *usage) noteSlow(s Spec, caller string) {
	u.Lock()
	defer u.Unlock()
	if u.slow == nil {
		u.slow = map[Spec]*slowFilter{}
	}
	if u.slow[s] == nil {
		if len(u.slow) == mostSuggestions {
			delete(u.slow, slices.MinFunc(slices.Collect(maps.Keys(u.slow)), func(a, b Spec) int { return u.slow[a].last.Compare(u.slow[b].last) }))
		}
		u.slow[s] = &slowFilter{callers: map[string]int{}}
	}
	f := u.slow[s]
	f.queries, f.last = f.queries+1, time.Now()
	if len(f.callers) < mostCallers || f.callers[caller] > 0 {
		f.callers[caller]++
	}
}

// Observe is an engine.Middleware that takes note of slow queries.
func (m *Manager) Observe(ctx context.Context, q *engine.Query, next engine.Answerer) (*engine.Result, error) {
	started := time.Now()
	result, err := next(ctx, q)
	ran := errors.Is(ctx.Err(), context.DeadlineExceeded) || err == nil
	if ran && time.Since(started) >= m.SlowQuery && q.Allows(strategy) {
		m.countSlow(ctx, q)
	}
	return result, err
}

// countSlow counts the paths on which a query filtered.
func (m *Manager) countSlow(ctx context.Context, q *engine.Query) {
	c, specs := m.known.Load(), map[Spec]bool{}
	keys, _ := m.sealerOf(c)
	plan.Walk(q.Plan.Root, nil, func(n plan.Node) {
		if filters := chainAt(n); filters != nil {
			for s := range filters.lookups(form{keys: keys}) {
				specs[s] = s.check() == nil && !c.serves(s, filters.scan.Table.Indices)
			}
		}
	})
	for s, wanted := range specs {
		if wanted {
			m.usage.noteSlow(s, callerKey(ctx))
			if m.Auto {
				m.follower.Wake()
			}
		}
	}
}

// serves reports whether s is defined, or has entries for all of some indices anyway.
func (c *registry) serves(s Spec, indices []string) bool {
	for _, d := range c.Definitions {
		if d.Spec == s || (d.Input == s.Input && d.Path == s.Path && len(indices) > 0 && len(c.covered(d, indices)) == len(indices)) {
			return true
		}
	}
	return false
}

// Suggestion is an index that slow queries could have used.
type Suggestion struct {
	Spec
	SlowQueries int `json:"slow_queries"`
}

// Suggestions lists, most wanted first, those of the caller's own queries and those
// whose path the caller can read.
func (m *Manager) Suggestions(ctx context.Context) []Suggestion {
	const mostShown = 50
	all, own, c, caller := []Suggestion{}, map[Spec]int{}, m.known.Load(), callerKey(ctx)
	m.usage.Lock()
	for s, f := range m.usage.slow {
		if !c.serves(s, nil) {
			all, own[s] = append(all, Suggestion{s, f.queries}), f.callers[caller]
		}
	}
	m.usage.Unlock()
	slices.SortFunc(all, func(a, b Suggestion) int {
		return cmp.Or(cmp.Compare(b.SlowQueries, a.SlowQueries), cmp.Compare(a.Source, b.Source), cmp.Compare(a.Input, b.Input), cmp.Compare(a.Path, b.Path))
	})
	shown := []Suggestion{}
	for _, s := range all[:min(len(all), mostShown)] {
		if own[s.Spec] == s.SlowQueries || m.showsPath(ctx, s.Spec) {
			shown = append(shown, s)
		} else if own[s.Spec] > 0 {
			shown = append(shown, Suggestion{s.Spec, own[s.Spec]})
		}
	}
	return shown
}

// publishUse tells the other proxies, now and then, which automatic indices are in use.
func (m *Manager) publishUse(ctx context.Context) error {
	var due []string
	m.usage.Lock()
	for _, d := range m.known.Load().Definitions {
		if d.Auto && m.usage.used[d.Store] && time.Since(d.LastUsed) > min(m.UnusedAfter/10, time.Hour) {
			due = append(due, d.Store)
			delete(m.usage.used, d.Store)
		}
	}
	m.usage.Unlock()
	if len(due) == 0 {
		return nil
	}
	return m.update(ctx, func(c *registry) error {
		for _, d := range c.Definitions {
			if slices.Contains(due, d.Store) {
				d.LastUsed = time.Now().UTC()
			}
		}
		return nil
	})
}

// nextWanted returns a path that enough slow queries have used since it was last returned.
func (u *usage) nextWanted(queries int) (Spec, bool) {
	u.Lock()
	defer u.Unlock()
	for s, f := range u.slow {
		// What was refused or dropped needs ever more queries to be built again.
		if f.queries >= 2*f.considered+queries {
			f.considered = f.queries
			return s, true
		}
	}
	return Spec{}, false
}

// buildSuggested defines an automatic index if one is wanted and fits the budget.
func (m *Manager) buildSuggested(ctx context.Context) error {
	if !m.Auto {
		return nil
	}
	s, ok := m.usage.nextWanted(m.AutoAfter)
	if !ok {
		return nil
	}
	defer m.follower.Wake()
	if err := m.checkSecret(ctx); err != nil {
		return err
	}
	states, err := m.sourceStates(ctx, s.Source)
	if err != nil {
		return err
	}
	sizes, err := m.storeSizes(ctx)
	if err != nil {
		return err
	}
	d := m.newDefinition(s)
	for _, state := range states {
		d.Auto, d.Estimate = true, d.Estimate+state.Documents*bytesPerDocument
	}
	return m.update(ctx, func(c *registry) error {
		name := "auto-" + digest(fmt.Sprintf("%q", s))[:12]
		if d.Auto && !c.serves(s, nil) && m.automaticBytes(c, sizes)+d.Estimate <= m.AutoBudget {
			c.Definitions[name] = d
		}
		return nil
	})
}

// automaticBytes counts each automatic index with its share of the records, and at
// least as it was estimated.
func (m *Manager) automaticBytes(c *registry, sizes map[string]int64) (bytes int64) {
	for _, d := range c.Definitions {
		if d.Auto {
			bytes += max(d.Estimate, sizes[d.Store]+sizes[m.recordStore(c)]/int64(len(c.Definitions)))
		}
	}
	return bytes
}

// dropAutomatic removes the automatic indices that are unused, and the least recently
// used one if they have outgrown the budget.
func (m *Manager) dropAutomatic(c *registry, sizes map[string]int64) {
	maps.DeleteFunc(c.Definitions, func(_ string, d *definition) bool { return d.Auto && time.Since(d.LastUsed) > m.UnusedAfter })
	if len(c.Retired) > 0 || m.automaticBytes(c, sizes) <= m.AutoBudget {
		return
	}
	oldest := ""
	for name, d := range c.Definitions {
		if d.Auto && (oldest == "" || d.LastUsed.Before(c.Definitions[oldest].LastUsed)) {
			oldest = name
		}
	}
	delete(c.Definitions, oldest)
}
