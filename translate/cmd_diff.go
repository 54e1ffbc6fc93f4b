package translate

import (
	"slices"
	"strings"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() {
	register(bindDiff)
	registerResolver(func(r *resolution, d *syntax.Diff, _ need) need {
		r.closing[d] = true
		return r.through(d, need{Shown: d.By == nil && d.Patterns == nil})
	})
}

func bindDiff(b *binder, d *syntax.Diff) {
	diff := &plan.Diff{Condition: b.condition(d.Condition), Limit: d.Limit, Candidates: d.By == nil && d.Patterns == nil}
	for _, ref := range d.By {
		diff.Fields = append(diff.Fields, plan.Assign(ref.Name, b.groupable(b.field(ref))))
	}
	if diff.Candidates {
		diff.Fields = b.candidateFields(d, diff.Condition)
	}
	if d.Patterns != nil {
		line := b.column(d.Patterns)
		if !slices.Contains([]value.Type{value.String, value.Array, value.Dynamic}, line.Of) {
			b.failAt(d.Patterns, diag.Type, "patterns needs text, not %s", line.Of)
		}
		diff.Lines = []plan.Assignment{plan.Assign(d.Patterns.Name, line)}
	}
	column := plan.NewColumn
	diff.Output = []*plan.Column{
		column("field", value.String), column("value", value.String), column("change", value.String), column("selected", value.Long),
		column("baseline", value.Long), column("score", value.Double), column("sample", value.String),
		column("selected_share", value.Double), column("baseline_share", value.Double),
	}
	diff.Input, b.node, b.scope = b.node, diff, scopeOf(diff.Output...)
	for i, f := range b.scope.fields {
		b.scope.fields[i].hidden = strings.HasSuffix(f.name, "_share") && !b.DiffShares
	}
}

// candidateFields are those whose type suits a label, and that have nothing to do with the condition.
func (b *binder) candidateFields(d *syntax.Diff, condition plan.Expr) (fields []plan.Assignment) {
	own, named := plan.ColumnSet{}, newResolution().through(d.Condition, need{})
	own.AddReads(condition)
	var computed []plan.Assignment
	plan.Walk(b.node, nil, func(n plan.Node) {
		if extend, ok := n.(*plan.Extend); ok {
			computed = slices.Concat(extend.Computed, computed)
		}
	})
	plan.NeededAssignments(computed, own)
	for _, f := range b.scope.fields {
		of, mapped := f.column.Of, b.mappedField(f.column)
		switch {
		case own[f.column], slices.Contains(named.Names, f.name), f.spread != nil, f.onlyQualified, f.hidden && mapped == nil:
		case of != value.String && of != value.Boolean && of != value.IP && !of.IsInteger() && of != value.Dynamic:
		case mapped != nil && (mapped.Meta || mapped.AliasOf != "" || len(mapped.Children) > 0 || mapped.IsUnreadable()):
		default:
			fields = append(fields, plan.Assign(f.name, b.groupable(f.column)))
		}
	}
	return fields
}
