package translate

import (
	"pplproxy/internal/diag"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

// applyFilter keeps the documents of a source that match the request's filter. As a condition in the plan,
// it is a part of whatever is keyed by the plan.
func (b *binder) applyFilter(source *syntax.Source) {
	if b.Filter == "" || b.err != nil {
		return
	}
	query := func(*schema.Table, []string) string { return b.Filter }
	matches, ok := b.readFromHits(hitColumn{of: value.Boolean, kind: schema.Match, argument: query})
	if !ok {
		b.failAt(source, diag.Semantic, "the filter cannot be applied to this table")
		return
	}
	b.node = &plan.Filter{Input: b.node, Condition: matches}
}
