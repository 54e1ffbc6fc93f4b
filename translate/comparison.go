package translate

import (
	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/translate/plan"
	"pplproxy/translate/syntax"
)

func init() {
	registerSpecialForm(func(b *binder, c *syntax.Call) plan.Expr {
		return b.compare(c, c.Name, b.exprs(c.Args)...)
	}, "=", "!=", "<", "<=", ">", ">=", "in", "between")
}

// compare binds a comparison. A literal takes the type of what it is compared
// with, so that pushdown sees a bare column against a constant of its own type.
func (b *binder) compare(at syntax.Expr, operator string, args ...plan.Expr) plan.Expr {
	switch {
	case operator == "!=":
		return b.call(at, "not", b.compare(at, "=", args...))
	case operator == "between" && len(args) == 3:
		return b.call(at, "and", b.compare(at, ">=", args[0], args[1]), b.compare(at, "<=", args[0], args[2]))
	}
	for i := 1; i < len(args); i++ {
		args[i] = b.literalLike(at, args[i], args[0].Type())
	}
	if len(args) == 2 {
		args[0] = b.literalLike(at, args[0], args[1].Type())
	}
	return b.call(at, operator, args...)
}

func (b *binder) literalLike(at syntax.Expr, e plan.Expr, other value.Type) plan.Expr {
	literal, ok := e.(*plan.Literal)
	if !ok {
		return e
	}
	v := literal.Value
	if v.Kind() == value.String {
		switch {
		case other.IsTemporal():
			v, ok = value.ParseTemporal(v.Text())
		case other == value.IP:
			v, ok = value.Coerce(v, other)
		case other == value.Boolean:
			v, _ = value.Coerce(v, other)
		case other.IsNumeric():
			v, _ = value.AsNumber(v)
		}
		if !ok {
			b.failAt(at, diag.Evaluation, "%s is not a valid %s", literal.Value, other)
		}
	}
	switch {
	case v.IsNull():
		return &plan.Literal{Of: other}
	case v.Kind() == value.Decimal && (other == value.Float || other == value.Double),
		v.Kind() == value.Date && other == value.Timestamp:
		v, _ = value.Coerce(v, other)
	}
	return plan.Constant(v)
}
