package translate

import (
	"math"
	"slices"
	"strings"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() {
	registerSpecialForm(withArity(2, 3, bindLike), "like")
	registerSpecialForm(withArity(2, 2, bindContains), "contains")
	registerSpecialForm(withArity(2, 2, bindDivision), "/", "divide")
	registerSpecialForm(bindPlusOrMinus, "+", "-")
	registerSpecialForm(withArity(1, math.MaxInt, bindScalarSum), "sum", "avg")
}

func bindLike(b *binder, call *syntax.Call) plan.Expr {
	args := b.exprs(call.Args)
	mindsCase := !b.Env.Settings.LegacyPreferred
	if len(args) == 3 {
		literal, ok := args[2].(*plan.Literal)
		if !ok || literal.Value.Kind() != value.Boolean {
			b.failAt(call.Args[2], diag.Type, "the third argument of like must be true or false")
		}
		mindsCase = ok && literal.Value.IsTrue()
	}
	if mindsCase {
		return b.call(call, "like", args[:2]...)
	}
	return b.call(call, "ilike", args[:2]...)
}

var likeEscaper = strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`)

func bindContains(b *binder, call *syntax.Call) plan.Expr {
	args := b.exprs(call.Args)
	literal, ok := args[1].(*plan.Literal)
	if !ok || literal.Value.Kind() != value.String {
		b.failAt(call.Args[1], diag.Semantic, "the right side of contains must be a string literal")
		return plan.Constant(value.Null)
	}
	return b.call(call, "ilike", args[0], textConstant("%"+likeEscaper.Replace(literal.Value.Text())+"%"))
}

func bindDivision(b *binder, call *syntax.Call) plan.Expr {
	args := b.exprs(call.Args)
	if !b.Env.Settings.LegacyPreferred && mayBeWhole(args[0]) && mayBeWhole(args[1]) {
		args[0] = b.convert(args[0], value.Double)
	}
	return b.call(call, "/", args...)
}

func mayBeWhole(e plan.Expr) bool { return e.Type().IsInteger() || e.Type() == value.Dynamic }

func bindScalarSum(b *binder, call *syntax.Call) plan.Expr {
	total := b.addUp(call, b.exprs(call.Args))
	if call.Name == "avg" {
		return b.call(call, "/", total, doubleConstant(float64(len(call.Args))))
	}
	return total
}

// addUp splits the terms in halves, which keeps a long list shallow.
func (b *binder) addUp(at syntax.Expr, terms []plan.Expr) plan.Expr {
	if half := len(terms) / 2; half > 0 {
		return b.call(at, "+", b.addUp(at, terms[:half]), b.addUp(at, terms[half:]))
	}
	if t := terms[0].Type(); t == value.String || t == value.Dynamic {
		return b.call(at, "*", terms[0], intConstant(1)) // + would join text
	}
	return terms[0]
}

// bindPlusOrMinus also moves a time by an interval, and gives the seconds between two times.
func bindPlusOrMinus(b *binder, call *syntax.Call) plan.Expr {
	args := b.exprs(call.Args)
	isMoment := func(e plan.Expr) bool { return e.Type() == value.Timestamp || e.Type() == value.Date }
	mayBeMoment := func(e plan.Expr) bool { return isMoment(e) || e.Type() == value.String }
	switch {
	case args[1].Type() == value.Interval && args[0].Type() != value.Interval && !args[0].Type().IsNumeric():
		return b.call(call, map[string]string{"+": "date_add", "-": "date_sub"}[call.Name], args...)
	case call.Name == "+" && args[0].Type() == value.Interval && mayBeMoment(args[1]):
		return b.call(call, "date_add", args[1], args[0])
	case call.Name == "-" && slices.ContainsFunc(args, isMoment) && mayBeMoment(args[0]) && mayBeMoment(args[1]):
		return b.call(call, "/", b.call(call, "timestampdiff", textConstant("microsecond"), args[1], args[0]), doubleConstant(1e6))
	}
	return b.call(call, call.Name, args...)
}
