package translate

import (
	"fmt"
	"slices"

	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

var extractions = []string{function.JSONExtractName, function.JSONMemberName, "$rex", "$parse", "$grok"}

// extraction returns the step that cuts e out of a text, and its function's name, if there is one.
func (b *binder) extraction(e plan.Expr) (step plan.Node, by string) {
	if !b.extracts {
		return nil, ""
	}
	plan.Walk(b.node, nil, func(n plan.Node) {
		extend, ok := n.(*plan.Extend)
		for i := 0; ok && i < len(extend.Computed); i++ {
			a := extend.Computed[len(extend.Computed)-1-i]
			if either, isCase := a.Value.(*plan.Case); a.Column == e && isCase && len(either.Branches) == 1 {
				e = either.Branches[0].Then // a name that the document may have too
			} else if call, isCall := a.Value.(*plan.Call); a.Column == e && isCall && slices.Contains(extractions, call.Fn.Name) {
				step, by = n, call.Fn.Name
			}
		}
	})
	return step, by
}

// adviseCast warns if extracted text that is to be ordered turns out to be numbers.
func (b *binder) adviseCast(written syntax.Expr, e plan.Expr) {
	const sampled = 200
	ref, named := written.(*syntax.FieldRef)
	step, _ := b.extraction(e)
	if !named || step == nil || e.Type() != value.String || b.outer != nil || !slices.Contains(plan.Exprs(step.Columns()), e) {
		return
	}
	if scan := plan.ScanBelow(b.node); scan != nil {
		step = withoutSorts(b.node)
	} else if scan := plan.ScanBelow(step); scan == nil {
		return // looking would repeat much of the query
	}
	name := syntax.Quoted(ref.Name)
	filled := plan.Predicate(">", e, textConstant(""))
	texts, numbers := plan.NewMeasure("count", filled), plan.NewMeasure("count", nil, &plan.Convert{Value: e, To: value.Double})
	counts := &plan.Aggregate{Input: &plan.Limit{Input: withoutSorts(step), Count: sampled}, Measures: []plan.Measure{texts, numbers}}
	b.advice = append(b.advice, plan.Advice{
		When: plan.Prune(&plan.Project{Input: plan.Filtered(counts, plan.Predicate(">", texts.Column, intConstant(0)), plan.Predicate("=", texts.Column, numbers.Column))}),
		Text: fmt.Sprintf("field [%s] is extracted text, so 9 sorts after 10; to order it as numbers, first write: eval %s = cast(%s as double)", ref.Name, name, name),
	})
}

func withoutSorts(n plan.Node) plan.Node {
	if sort, ok := n.(*plan.Sort); ok {
		return withoutSorts(sort.Input)
	}
	return plan.MapInputs(n, withoutSorts)
}
