package pushdown

import (
	"maps"
	"slices"

	"pplproxy/plan"
)

var DedupRule = NewFeature("dedupIntoSearch", Rule)

func init() {
	register(rule{name: DedupRule}, dedupIntoSearch)
	register(rule{name: NewFeature("limitIntoDedup", Rule)}, limitIntoDedup)
}

// Deduplication is a plan.Dedup over a search. Its reader picks a strategy when it
// runs. It is immutable.
type Deduplication struct {
	plan.Opaque
	Search *Search
	// Step is the dedup. Its input is out of date; search is.
	Step *plan.Dedup
	// Keys is nil, and whyNot set, if the cluster cannot find the winners.
	Keys   []BucketKey
	WhyNot string
	// Wanted, if positive, says that only so many first rows will be used.
	Wanted int
}

// dedupIntoSearch is safe because the first rows of each key are also the first in
// any set of rows that holds them. So the cluster only has to narrow the search to
// such a set, and the coordinator picks the winners by its own rules.
func dedupIntoSearch(p *Planner, n *plan.Dedup) plan.Node {
	s, ok := n.Input.(*Search)
	if !ok {
		return nil
	}
	if s.Limited() {
		return p.decline(n, "it follows a limit")
	}
	d := &Deduplication{Search: s, Step: n}
	switch {
	case n.Consecutive:
		d.WhyNot = "a run of equal keys shows only in the rows themselves"
	case n.Count > MostTopHits:
		d.WhyNot = "the cluster returns at most 100 rows of a key"
	}
	for i := 0; i < len(n.Keys) && d.WhyNot == ""; i++ {
		key, ok := p.dedupKey(s, s.Inline(n.Keys[i]), n.KeepEmpty)
		d.Keys = append(d.Keys, key)
		if !ok {
			d.Keys, d.WhyNot = nil, "the cluster cannot group exactly by "+plan.Describe(n.Keys[i])
		}
	}
	return d
}

func (p *Planner) dedupKey(s *Search, e plan.Expr, keepEmpty bool) (BucketKey, bool) {
	if key, ok := p.FieldKey(s, e); ok {
		return key, true
	}
	script, ok := p.script(s, e)
	if !ok {
		return BucketKey{}, false
	}
	key := scriptKey(script.singleKey(), script.guards)
	if keepEmpty {
		var empty match
		empty, ok = p.match(s, plan.Predicate("isnull", e))
		key.Empty, key.Guards = empty.query, slices.Concat(key.Guards, empty.guards)
	}
	return key, ok
}

// limitIntoDedup tells a dedup how many rows are wanted. The limit stays.
func limitIntoDedup(_ *Planner, n *plan.Limit) plan.Node {
	return belowExtends(n, func(input plan.Node) plan.Node {
		d, ok := input.(*Deduplication)
		if !ok || d.Wanted > 0 {
			return nil
		}
		hinted := *d
		hinted.Wanted = n.Offset + n.Count
		return &hinted
	})
}

// Columns implements plan.Node.
func (d *Deduplication) Columns() []*plan.Column { return d.Search.Columns() }

// Narrow implements plan.Narrower.
func (d *Deduplication) Narrow(needed plan.ColumnSet) plan.Node {
	narrowed, needed := *d, maps.Clone(needed)
	needed.AddReads(d.Step.Keys...)
	narrowed.Search = d.Search.Narrow(needed).(*Search)
	return &narrowed
}

func (d *Deduplication) finish(p *Planner) plan.Node {
	return p.fetch(d, d.Logical(), d.Columns())
}

// Logical returns a plan for at least the wanted rows.
func (d *Deduplication) Logical() plan.Node {
	if d.Wanted > 0 {
		return &plan.Limit{Input: d.Search.Under(d.Step), Count: d.Wanted}
	}
	return d.Search.Under(d.Step)
}

func (d *Deduplication) String() string { return plan.Describe(d.Step) + " in " + d.Search.String() }
