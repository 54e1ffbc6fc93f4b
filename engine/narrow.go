package engine

import (
	"context"
	"maps"
	"pplproxy/catalog"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/pushdown"
	"slices"
)

// pruneIndices names the leaving out of indices that have no document in a query's time range.
var pruneIndices = pushdown.NewFeature("pruneIndices", pushdown.Rewrite)

// narrower cuts each scan under a time filter down to the indices that the filter reaches.
type narrower struct {
	*Query
	ctx   context.Context
	guess bool
	// found has one narrowing for each source and window.
	found map[narrowingKey]*catalog.Narrowing
}

type narrowingKey struct {
	table  *schema.Table
	window catalog.Window
}

// narrow changes the query's plans, and returns the narrowings that they now rest on.
func (q *Query) narrow(ctx context.Context, guess bool) []*catalog.Narrowing {
	if !q.Allows(pruneIndices) {
		return nil
	}
	n := &narrower{Query: q, ctx: ctx, guess: guess, found: map[narrowingKey]*catalog.Narrowing{}}
	q.Plan.Root = n.rewrite(q.Plan.Root)
	for i, name := range q.Plan.UnmappedNames {
		if name.ExistenceCheck != nil {
			q.Plan.UnmappedNames[i].ExistenceCheck = n.rewrite(name.ExistenceCheck)
		}
	}
	for i, advice := range q.Plan.Advice {
		q.Plan.Advice[i].When = n.rewrite(advice.When)
	}
	q.root = q.limited()
	return slices.DeleteFunc(slices.Collect(maps.Values(n.found)), func(one *catalog.Narrowing) bool { return one == nil })
}

func (n *narrower) rewrite(node plan.Node) plan.Node {
	scan := plan.ScanBelow(node)
	if scan == nil {
		return plan.MapInputs(plan.MapSubqueries(node, n.rewrite), n.rewrite)
	}
	t := scan.Table
	found, bounded := plan.ScanRangeOf(node)
	if !bounded || len(t.Indices) < 2 || t.Overlap != nil {
		return plan.MapInputs(plan.MapSubqueries(node, n.rewrite), n.rewrite)
	}
	key := narrowingKey{t, catalog.Window{Path: found.Path, From: found.From, To: found.To}}
	if _, known := n.found[key]; !known {
		// If this fails, the query meets the same error on the whole table.
		n.found[key], _ = n.engine.Catalog.Narrow(n.ctx, t, key.window, n.guess)
	}
	return n.reading(node, n.found[key])
}

// reading replaces the scan below node.
func (n *narrower) reading(node plan.Node, narrowing *catalog.Narrowing) plan.Node {
	scan, ok := node.(*plan.Scan)
	if !ok {
		return plan.MapInputs(plan.MapSubqueries(node, n.rewrite), func(input plan.Node) plan.Node { return n.reading(input, narrowing) })
	}
	if narrowing == nil || narrowing.Table == scan.Table {
		return scan
	}
	narrowed := &plan.Scan{Table: narrowing.Table}
	extend := &plan.Extend{Input: narrowed}
	for _, f := range scan.Fields {
		column, mapped := f.Column, narrowed.Table.Field(f.Path)
		if narrowed.Table.Lacks(f.Path) {
			extend.Computed = append(extend.Computed, plan.Assignment{Column: column, Value: &plan.Literal{Of: column.Of}})
			continue
		}
		if mapped != nil && column.Of == value.Dynamic && mapped.Type != value.Dynamic {
			f.Column = plan.NewColumn(column.Name, mapped.Type)
			extend.Computed = append(extend.Computed, plan.Assignment{Column: column, Value: f.Column})
		}
		narrowed.Fields = append(narrowed.Fields, f)
	}
	if len(extend.Computed) == 0 {
		return narrowed
	}
	return extend
}
