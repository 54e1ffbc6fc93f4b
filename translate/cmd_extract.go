package translate

import (
	"slices"

	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() { register(bindExtractPairs) }

// bindExtractPairs gives each name that later commands read an extraction of its own, as spath does.
func bindExtractPairs(b *binder, e *syntax.ExtractPairs) {
	text := b.convert(b.column(e.Field), value.String)
	betweenPairs, afterKey := textConstant(e.PairSeparators), textConstant(e.KeySeparators)
	b.offerUnknown(func(name string) plan.Expr {
		pair := b.compute(name, b.call(e.Field, function.PairName, text, betweenPairs, afterKey, textConstant(name)))
		b.pairValues[pair] = true
		return pair
	})
	if b.after.Shown || len(b.after.Patterns) > 0 {
		pairs := spreadField(b.compute("*", b.call(e.Field, function.PairsName, text, betweenPairs, afterKey)), b.after.Shown)
		pairs.spread.inOrder = true
		b.scope.add(pairs)
	}
}

// isPairValue reports whether e may be a value of extract, where a number such as 1.50 is text so that it keeps its spelling.
func (b *binding) isPairValue(e plan.Expr) bool {
	return len(b.pairValues) > 0 && e.Type() == value.Dynamic && b.pairValues.ReadBy(e)
}

// notePairValues follows such values into new columns.
func (b *binding) notePairValues(assignments ...plan.Assignment) {
	for _, a := range assignments {
		if b.isPairValue(a.Value) {
			b.pairValues[a.Column] = true
		}
	}
}

// orderable makes the numbers among the values of extract order as numbers, however they are spelled.
func (b *binder) orderable(at syntax.Expr, e plan.Expr) plan.Expr {
	if !b.isPairValue(e) {
		return e
	}
	return b.call(at, function.NumericName, e)
}

// alignPairValues readies the sides of a comparison. The text '1.10' does not equal 1.1, yet 10.50 is above 9.50.
func (b *binder) alignPairValues(at syntax.Expr, operator string, args []plan.Expr) {
	keepsSpelling := func(e plan.Expr) bool {
		literal, ok := e.(*plan.Literal)
		return ok && literal.Value.Kind() == value.String && function.PairValue(literal.Value.Text()).Kind() == value.String &&
			!isTextButNoNumber(e)
	}
	for i, arg := range args {
		switch {
		case !b.isPairValue(arg):
		case operator != "=" && operator != "in":
			if !slices.ContainsFunc(args, isTextButNoNumber) {
				args[i] = b.orderable(at, arg)
			}
		case slices.ContainsFunc(args, keepsSpelling):
			args[i] = b.convert(arg, value.String)
		}
	}
}
