package pushdown

import (
	"math"
	"slices"

	"pplproxy/internal/dsl"
	"pplproxy/internal/value"
	"pplproxy/translate/plan"
)

func init() {
	register(rule{name: "sortIntoScan"}, sortIntoScan)
	register(rule{name: "limitIntoScan"}, limitIntoScan)
}

// sortIntoScan has the cluster sort. An earlier order decides ties, as it does in
// a stable sort. A filter keeps order, so the sort may go beneath it.
func sortIntoScan(p *planner, n *plan.Sort) plan.Node {
	switch input := n.Input.(type) {
	case *plan.Filter, *plan.Project:
		return beneath(input, func(below plan.Node) plan.Node { return sortIntoScan(p, &plan.Sort{Input: below, Keys: n.Keys}) })
	case *search:
		if input.limited() {
			return p.decline(n, "it follows a limit")
		}
		var keys []plan.SortKey
		for _, key := range n.Keys {
			key.Value = input.inline(key.Value)
			if _, _, ok := p.sortClause(input, key); !ok {
				return p.decline(n, "%s", input.whyUnindexed(key.Value))
			}
			keys = append(keys, key)
		}
		s := input.absorb(n)
		s.order = slices.Concat(keys, s.order)
		_, guards, _ := p.sortClauses(s, keys)
		s.guards = append(s.guards, guards...)
		return s
	}
	return nil
}

// beneath applies a rule to the only input of n, and is nil if the rule is.
func beneath(n plan.Node, apply func(plan.Node) plan.Node) plan.Node {
	below := apply(plan.Inputs(n)[0])
	if below == nil {
		return nil
	}
	return withInput(n, below)
}

// sortClauses orders hits by inlined keys, then in the table's own order. The
// last tie, between shards, is settled by the cluster's merge of their hits.
func (p *planner) sortClauses(s *search, keys []plan.SortKey) (clauses []any, guards []guard, ok bool) {
	for _, key := range keys {
		clause, more, ok := p.sortClause(s, key)
		if !ok {
			return nil, nil, false
		}
		clauses, guards = append(clauses, clause), append(guards, more...)
	}
	if clauses = append(clauses, bySeqNo("asc")); len(s.table.Indices) > 1 {
		clauses = append(clauses, byIndex("asc"))
	}
	return clauses, guards, true
}

// bySeqNo names a type, as an index that has no mapping yet lacks even this field.
func bySeqNo(order string) dsl.Object {
	return dsl.Object{"_seq_no": dsl.Object{"order": order, "unmapped_type": "long"}}
}

// byIndex orders by the name of the index, with a type for the same reason.
func byIndex(order string) dsl.Object {
	return dsl.Object{"_index": dsl.Object{"order": order, "unmapped_type": "keyword"}}
}

func (p *planner) sortClause(s *search, key plan.SortKey) (dsl.Object, []guard, bool) {
	column, ok := p.docValues(s, key.Value)
	if !ok {
		sc, ok := p.script(s, key.Value)
		if !ok {
			return nil, nil, false
		}
		return sc.sort(key.Descending), sc.guards, true
	}
	// By default a multi-valued field counts as its least value, or descending its greatest.
	options := dsl.Object{"order": "asc", "missing": "_first"}
	if key.Descending {
		options = dsl.Object{"order": "desc", "missing": "_last"}
	}
	if key.Descending && column.mapping.Type == "date" && column.mapping.Format != "" {
		// With _last, the cluster skips shards that end before the last hit so far. It
		// compares in the field's format, which can turn a missing value into a late one.
		options["missing"] = math.MinInt64
	}
	if column.mapping.Type == "date_nanos" {
		// The usual stand-in for a missing value is negative. OpenSearch fails to print
		// that while it merges shards, and never answers.
		options["missing"] = 0
	}
	if !column.everywhere {
		if options["unmapped_type"] = column.mapping.Type; key.Value.Type() == value.String {
			options["unmapped_type"] = "keyword"
		}
	}
	return dsl.Object{column.path: options}, column.guards, true
}

func (s *search) sortsByScript(p *planner) bool {
	return slices.ContainsFunc(s.order, func(key plan.SortKey) bool {
		_, ok := p.docValues(s, key.Value)
		return !ok
	})
}

// limitIntoScan has the search stop early. It passes nodes that keep every row.
func limitIntoScan(p *planner, n *plan.Limit) plan.Node {
	switch input := n.Input.(type) {
	case *plan.Project, *plan.Extend:
		return beneath(input, func(below plan.Node) plan.Node {
			return limitIntoScan(p, &plan.Limit{Input: below, Count: n.Count, Offset: n.Offset})
		})
	case *search:
		s := input.absorb(n)
		s.offset, s.limit = input.offset+n.Offset, n.Count
		if input.limited() {
			s.limit = min(n.Count, max(input.limit-n.Offset, 0))
		}
		return s
	}
	return nil
}
