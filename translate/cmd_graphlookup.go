package translate

import (
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() {
	register(bindGraphLookup)
	registerResolver(func(r *resolution, g *syntax.GraphLookup, after need) need {
		r.source(g.Table, r.through([]any{g.From, g.To, g.Filter}, need{Shown: true}))
		return r.through(g.Start, after.minus(g.Output.Text))
	})
}

func bindGraphLookup(b *binder, g *syntax.GraphLookup) {
	edges := b.source(g.Table)
	if g.Filter != nil {
		edges.filter(edges.condition(g.Filter))
	}
	n := &plan.GraphLookup{
		From: edges.field(g.From), To: edges.field(g.To), Document: edges.record(), Edges: edges.node,
		MaxDepth: g.MaxDepth, DepthField: g.DepthField, BothWays: g.BothWays, Revisit: g.SupportArray,
		Reached: plan.NewColumn(g.Output.Text, value.Array),
	}
	if g.Start == nil {
		n.Start = &plan.Literal{Value: value.OfArray(g.StartValues), Of: value.Dynamic}
		b.node, b.scope = &plan.Values{Rows: []value.Row{{}}}, scope{}
	} else {
		n.Start = b.field(g.Start)
	}
	if g.Start != nil && g.BatchMode {
		n.Source, n.Batch = b.record(), plan.NewColumn(g.Start.Name, value.Array)
		b.scope = scopeOf(n.Batch)
	}
	n.Input, b.node = b.node, n
	b.scope.set(g.Output.Text, n.Reached)
}

// record is the visible fields as one struct.
func (b *binder) record() *plan.Record {
	record := &plan.Record{}
	for _, f := range b.scope.visible() {
		record.Names, record.Values = append(record.Names, f.name), append(record.Values, f.column)
	}
	return record
}
