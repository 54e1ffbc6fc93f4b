package translate

import (
	"cmp"
	"slices"
	"strings"

	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

// The plugin's SQL reports other types than its PPL: a sum of integers is an integer, and text is not a keyword.
// They are kept beside the plan, which computes as it does for PPL, so that nothing overflows.

func init() { registerSQLForm(withArity(1, 1, bindSQLTypeof), "typeof") }

type reportedType struct {
	of     value.Type
	isText bool
}

func (b *binding) reported(e plan.Expr) reportedType {
	if t, ok := b.reportedTypes[e]; ok {
		return t
	}
	return reportedType{of: e.Type()}
}

func (b *binding) reportAs(e plan.Expr, t reportedType) plan.Expr {
	if t != b.reported(e) && (t.of == e.Type() || (t.of.IsNumeric() && e.Type().IsNumeric())) {
		b.reportedTypes[e] = t
	}
	return e
}

// reportAsWidest gives e the type that holds those reported for its operands.
func (b *binding) reportAsWidest(e plan.Expr, operands ...plan.Expr) plan.Expr {
	widest := reportedType{isText: true}
	for _, operand := range operands {
		t := b.reported(operand)
		widest.of, _ = keepBoth(widest.of, t.of)
		widest.isText = widest.isText && t.isText
	}
	if widest.of == value.Decimal {
		return e
	}
	return b.reportAs(e, widest)
}

// reportAlternatives keeps the narrow type of a CASE whose branches the plan has widened, and perhaps that they are all text.
func (b *binding) reportAlternatives(e plan.Expr, keepsText bool) plan.Expr {
	var alternatives []plan.Expr
	if choice, ok := e.(*plan.Case); ok {
		alternatives = append(alternatives, choice.Else)
		for _, branch := range choice.Branches {
			alternatives = append(alternatives, branch.Then)
		}
	} else if args, ok := plan.AsCall(e, "coalesce"); ok {
		alternatives = args
	}
	var narrowed []plan.Expr
	for _, alternative := range alternatives {
		literal, constant := alternative.(*plan.Literal)
		if !constant || (!literal.Value.IsNull() && (!literal.Of.IsInteger() || !value.Fits(value.Int, literal.Value.Long()))) {
			narrowed = append(narrowed, alternative)
		}
	}
	if e.Type().IsNumeric() && slices.ContainsFunc(narrowed, func(e plan.Expr) bool { return b.reported(e).of != e.Type() }) {
		b.reportAsWidest(e, append(narrowed, intConstant(0))...)
	} else if keepsText && e.Type() == value.String && len(narrowed) > 0 {
		b.reportAsWidest(e, narrowed...)
	}
	return e
}

func (b *binding) reportMeasure(m plan.Measure) {
	if slices.Contains([]string{"sum", "min", "max", "percentile"}, m.Fn.Name) && m.Args[0].Type().IsNumeric() {
		b.reportAsWidest(m.Column, m.Args[0], intConstant(0))
	}
}

// reportTexts marks the fields of a source that its indices map as text.
func (b *binder) reportTexts(tables []*schema.Table) {
	for _, f := range b.scope.fields {
		if f.column.Of == value.String && slices.ContainsFunc(tables, func(t *schema.Table) bool { return isText(t.Field(f.name)) }) {
			b.reportAs(f.column, reportedType{of: value.String, isText: true})
		}
	}
}

func isText(f *schema.Field) bool {
	return f != nil && slices.ContainsFunc(f.Mappings, func(m schema.Mapping) bool { return strings.HasSuffix(m.Type, "text") })
}

// hold returns a column with e's value and reported type.
func (b *binder) hold(name string, e plan.Expr) *plan.Column {
	column := b.compute(name, e)
	b.reportAs(column, b.reported(e))
	return column
}

// sqlOutput describes a column of the result.
func (b *binder) sqlOutput(f field) plan.Output {
	title, t := cmp.Or(f.heading, &heading{name: f.name}), b.reported(f.column)
	output := plan.Output{Name: title.name, Alias: title.alias, Type: f.column.Of, IsText: t.isText}
	if t.of != output.Type {
		output.Reported = t.of
	}
	return output
}

func bindSQLTypeof(b *binder, c *syntax.Call) plan.Expr {
	operand := b.expr(c.Args[0])
	if t := b.reported(operand); t.of != value.Dynamic {
		return textConstant(strings.ToUpper(t.of.SQLName(t.isText)))
	}
	args := []plan.Expr{b.call(c, "typeof", operand)}
	for t := range value.Dynamic {
		if t.String() != t.SQLName(false) {
			args = append(args, textConstant(strings.ToUpper(t.String())), textConstant(strings.ToUpper(t.SQLName(false))))
		}
	}
	return bindCaseOf(b, withArgs(c, syntax.CaseOf, append(args, args[0])...))
}
