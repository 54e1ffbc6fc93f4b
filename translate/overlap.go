package translate

import (
	"slices"

	"pplproxy/internal/schema"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

// withoutCopies makes one part of each run of overlapping tables. It has only the
// winning copy of a document, so later commands never see another.
func withoutCopies(source *syntax.Source, tables []*schema.Table, parts []*binder) []*binder {
	var distinct []*binder
	for start, end := 0, 1; start < len(tables); start, end = end, end+1 {
		overlap, part := tables[start].Overlap, parts[start]
		for overlap != nil && end < len(tables) && tables[end].Overlap == overlap {
			end++
		}
		if end-start > 1 {
			part.unite(source, parts[start:end], keepBoth)
			part.keepWinners(overlap)
		}
		distinct = append(distinct, part)
	}
	return distinct
}

func (b *binder) keepWinners(overlap *schema.Overlap) {
	column := func(name string) *plan.Column {
		return b.scope.fields[slices.IndexFunc(b.scope.fields, func(f field) bool { return f.name == name })].column
	}
	if overlap.VersionColumn != "" {
		b.arrangeBy(plan.SortKey{Value: column(overlap.VersionColumn), Descending: true})
	}
	b.node = &plan.Dedup{Input: b.node, Keys: []plan.Expr{column("_index"), column("_id")}, Count: 1}
}
