package pushdown

import (
	"math"
	"slices"

	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

var sortRule = NewFeature("sortIntoScan", Rule)

func init() {
	register(rule{name: sortRule}, sortIntoScan)
	register(rule{name: NewFeature("limitIntoScan", Rule)}, limitIntoScan)
}

// sortIntoScan has the cluster sort. An earlier order decides ties, as it does in
// a stable sort. A filter keeps order, so the sort may go beneath it.
func sortIntoScan(p *Planner, n *plan.Sort) plan.Node {
	switch input := n.Input.(type) {
	case *plan.Filter, *plan.Project:
		return beneath(input, func(below plan.Node) plan.Node { return sortIntoScan(p, &plan.Sort{Input: below, Keys: n.Keys}) })
	case *Search:
		if input.Limited() {
			return p.decline(n, "it follows a limit")
		}
		var keys []plan.SortKey
		for _, key := range n.Keys {
			key.Value = input.Inline(key.Value)
			if _, _, ok := p.sortClause(input, key); !ok {
				return p.decline(n, "%s", input.whyUnindexed(key.Value))
			}
			keys = append(keys, key)
		}
		s := input.absorb(n)
		s.Order = slices.Concat(keys, s.Order)
		_, guards, _ := p.SortClauses(s, keys)
		s.Guards = append(s.Guards, guards...)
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
	return plan.WithInput(n, below)
}

// SortClauses orders hits by inlined keys, then in the table's own order. The
// last tie, between shards, is settled by the cluster's merge of their hits.
func (p *Planner) SortClauses(s *Search, keys []plan.SortKey) (clauses []any, guards []Guard, ok bool) {
	for _, key := range keys {
		clause, more, ok := p.sortClause(s, key)
		if !ok {
			return nil, nil, false
		}
		clauses, guards = append(clauses, clause), append(guards, more...)
	}
	if p.Without[SequenceNumbers] {
		clauses = append(clauses, "_doc")
	} else {
		clauses = append(clauses, BySeqNo("asc"))
	}
	if len(s.Table.Indices) > 1 {
		clauses = append(clauses, byIndex("asc"))
	}
	return clauses, guards, true
}

// SequenceNumbers is the order of rows by _seq_no. Without it they come as they are stored.
var SequenceNumbers = NewFeature("sequenceNumbers", Rule)

// NeedSequenceNumbers are the features that go with it.
var NeedSequenceNumbers = []Feature{SequenceNumbers, DedupRule, MapPatternsRule, TwoPassesRule, WindowRule}

// BySeqNo names a type, as an index that has no mapping yet lacks even this field.
func BySeqNo(order string) dsl.Object {
	return dsl.Object{"_seq_no": dsl.Object{"order": order, "unmapped_type": "long"}}
}

// byIndex orders by the name of the index, with a type for the same reason.
func byIndex(order string) dsl.Object {
	return dsl.Object{"_index": dsl.Object{"order": order, "unmapped_type": "keyword"}}
}

func (p *Planner) sortClause(s *Search, key plan.SortKey) (dsl.Object, []Guard, bool) {
	column, ok := p.sortedDocValues(s, key.Value)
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
	if key.Descending && column.Mapping.Type == "date" && column.Mapping.Format != "" {
		// With _last, the cluster skips shards that end before the last hit so far. It
		// compares in the field's format, which can turn a missing value into a late one.
		options["missing"] = math.MinInt64
	}
	if column.Mapping.Type == "date_nanos" {
		// The usual stand-in for a missing value is negative. OpenSearch fails to print
		// that while it merges shards, and never answers.
		options["missing"] = 0
	}
	if !column.Everywhere || s.Table.Extent == schema.Filtered {
		options["unmapped_type"] = column.Mapping.Type
		if key.Value.Type() == value.String {
			options["unmapped_type"] = "keyword"
		}
	}
	return dsl.Object{column.Path: options}, column.guards, true
}

// indexOrder is the trust that the cluster sorts a field's values as PPL does.
var indexOrder = NewFeature("indexOrder", Rule)

// missorted has, by type, the one value that it does not. The cluster gives a missing value
// the lowest of its type, where PPL has null below that. And it has -0.0 below 0.0.
var missorted = map[string]any{
	"integer": math.MinInt32, "long": math.MinInt64, "date_nanos": 0, "float": negativeZero, "double": negativeZero,
}

// sortedDocValues is DocValues for a sort key.
func (p *Planner) sortedDocValues(s *Search, e plan.Expr) (docValues, bool) {
	column, ok := p.DocValues(s, e)
	odd := missorted[column.Mapping.Type]
	if !ok || odd == nil {
		return column, ok
	}
	guard := Guard{Feature: indexOrder.Of(column.Path), Query: dsl.Terms(column.Path, odd)}
	if column.Mapping.IsDate() {
		const firstInstant = "1970-01-01T00:00:00.000000000Z"
		guard.Query = dsl.Range(column.Path, dsl.Object{"lte": firstInstant, "format": "strict_date_optional_time_nanos"})
	}
	column.guards = append(column.guards, guard)
	return column, p.Allows(guard.Feature)
}

func (s *Search) sortsByScript(p *Planner) bool {
	return slices.ContainsFunc(s.Order, func(key plan.SortKey) bool {
		_, ok := p.sortedDocValues(s, key.Value)
		return !ok
	})
}

// limitIntoScan has the search stop early. It passes nodes that keep every row.
func limitIntoScan(p *Planner, n *plan.Limit) plan.Node {
	switch input := n.Input.(type) {
	case *plan.Project, *plan.Extend:
		return beneath(input, func(below plan.Node) plan.Node {
			return limitIntoScan(p, &plan.Limit{Input: below, Count: n.Count, Offset: n.Offset})
		})
	case *Search:
		s := input.absorb(n)
		s.Offset, s.Limit = input.Offset+n.Offset, n.Count
		if input.Limited() {
			s.Limit = min(n.Count, max(input.Limit-n.Offset, 0))
		}
		return s
	}
	return nil
}
