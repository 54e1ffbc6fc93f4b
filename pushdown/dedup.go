package pushdown

import (
	"maps"
	"slices"

	"pplproxy/translate/plan"
)

const dedupRule = "dedupIntoSearch"

func init() {
	register(rule{name: dedupRule}, dedupIntoSearch)
	register(rule{name: "limitIntoDedup"}, limitIntoDedup)
}

// deduplication is a plan.Dedup over a search. Its reader picks a strategy when it
// runs. It is immutable.
type deduplication struct {
	search *search
	// step is the dedup. Its input is out of date; search is.
	step *plan.Dedup
	// keys is nil, and whyNot set, if the cluster cannot find the winners.
	keys   []bucketKey
	whyNot string
	// wanted, if positive, says that only so many first rows will be used.
	wanted int
}

// dedupIntoSearch is safe because the first rows of each key are also the first in
// any set of rows that holds them. So the cluster only has to narrow the search to
// such a set, and the coordinator picks the winners by its own rules.
func dedupIntoSearch(p *planner, n *plan.Dedup) plan.Node {
	s, ok := n.Input.(*search)
	if !ok {
		return nil
	}
	if s.limited() {
		return p.decline(n, "it follows a limit")
	}
	d := &deduplication{search: s, step: n}
	switch {
	case n.Consecutive:
		d.whyNot = "a run of equal keys shows only in the rows themselves"
	case n.Count > mostTopHits:
		d.whyNot = "the cluster returns at most 100 rows of a key"
	}
	for i := 0; i < len(n.Keys) && d.whyNot == ""; i++ {
		key, ok := p.dedupKey(s, s.inline(n.Keys[i]), n.KeepEmpty)
		if d.keys = append(d.keys, key); !ok {
			d.keys, d.whyNot = nil, "the cluster cannot group exactly by "+plan.Describe(n.Keys[i])
		}
	}
	return d
}

func (p *planner) dedupKey(s *search, e plan.Expr, keepEmpty bool) (bucketKey, bool) {
	if key, ok := p.fieldKey(s, e); ok {
		return key, true
	}
	script, ok := p.script(s, e)
	if !ok {
		return bucketKey{}, false
	}
	key := scriptKey(script.singleKey(), script.guards)
	if keepEmpty {
		var empty match
		empty, ok = p.match(s, plan.Predicate("isnull", e))
		key.empty, key.guards = empty.query, slices.Concat(key.guards, empty.guards)
	}
	return key, ok
}

// limitIntoDedup tells a dedup how many rows are wanted. The limit stays.
func limitIntoDedup(_ *planner, n *plan.Limit) plan.Node {
	return belowExtends(n, func(input plan.Node) plan.Node {
		d, ok := input.(*deduplication)
		if !ok || d.wanted > 0 {
			return nil
		}
		hinted := *d
		hinted.wanted = n.Offset + n.Count
		return &hinted
	})
}

// Columns implements plan.Node.
func (d *deduplication) Columns() []*plan.Column { return d.search.Columns() }

// Narrow implements plan.Narrower.
func (d *deduplication) Narrow(needed plan.ColumnSet) plan.Node {
	narrowed, needed := *d, maps.Clone(needed)
	needed.AddReads(d.step.Keys...)
	narrowed.search = d.search.Narrow(needed).(*search)
	return &narrowed
}

func (d *deduplication) finish(p *planner) plan.Node {
	return &plan.Fetch{Output: d.Columns(), Reader: &dedupReader{planner: p, deduplication: d}}
}

func (d *deduplication) String() string { return plan.Describe(d.step) + " in " + d.search.String() }
