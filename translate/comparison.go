package translate

import (
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/internal/function"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() {
	registerSpecialForm(func(b *binder, c *syntax.Call) plan.Expr {
		args := b.exprs(c.Args)
		if len(args) > 2 && mixesTextAndNumbers(args[1:]) {
			b.failAt(c, diag.Type, "the values after %s mix strings and numbers", c.Name)
		}
		if c.Name == "in" && len(args) > 1 && args[0].Type().IsNumeric() && slices.ContainsFunc(args[1:], isTextButNoNumber) {
			b.failAt(c, diag.Type, "In expression types are incompatible: %s is compared with text that is not a number", args[0].Type())
		}
		return b.compare(c, c.Name, args...)
	}, "=", "<", "<=", ">", ">=", "in", "between")
	registerSpecialForm(bindUnequal, "!=")
	registerSpecialForm(func(b *binder, c *syntax.Call) plan.Expr {
		if len(c.Args) == 1 {
			if inner, ok := c.Args[0].(*syntax.Call); ok && inner.Name == "=" {
				return bindUnequal(b, inner)
			}
		}
		return b.negated(c, b.exprs(c.Args)...)
	}, "not")
	registerSpecialForm(func(b *binder, c *syntax.Call) plan.Expr { return plan.JoinBounds(b.conjunction(c)) }, "and")
	registerSpecialForm(func(b *binder, c *syntax.Call) plan.Expr {
		args := b.exprs(c.Args)
		inAny := b.call(c, c.Name, args[:min(2, len(args))]...)
		for _, block := range args[min(2, len(args)):] {
			inAny = b.call(c, "or", inAny, b.call(c, c.Name, args[0], block))
		}
		return inAny
	}, "cidrmatch")
}

// conjunction binds a whole chain of ands, so that its bounds are joined once.
func (b *binder) conjunction(c *syntax.Call) plan.Expr {
	if len(c.Args) == 2 {
		if left, ok := c.Args[0].(*syntax.Call); ok && left.Name == "and" {
			return b.call(c, "and", b.conjunction(left), b.expr(c.Args[1]))
		}
	}
	return b.call(c, "and", b.exprs(c.Args)...)
}

func isTextButNoNumber(e plan.Expr) bool {
	literal, ok := e.(*plan.Literal)
	if !ok || literal.Value.Kind() != value.String {
		return false
	}
	_, isNumber := value.AsNumber(literal.Value)
	return !isNumber
}

// bindUnequal has the plugin's one exception to null logic: a boolean field that
// is missing differs from both true and false.
func bindUnequal(b *binder, c *syntax.Call) plan.Expr {
	args := b.exprs(c.Args)
	unequal := b.compare(c, "!=", slices.Clone(args)...)
	for i, arg := range args {
		column, isField := arg.(*plan.Column)
		literal, isLiteral := args[len(args)-1-i].(*plan.Literal)
		if isField && isLiteral && column.Of == value.Boolean && literal.Value.Kind() == value.Boolean {
			return b.call(c, "or", b.call(c, "isnull", column), unequal)
		}
	}
	return unequal
}

// compare binds a comparison. A literal takes the type of what it is compared
// with, so that pushdown sees a bare column against a constant of its own type.
func (b *binder) compare(at syntax.Expr, operator string, args ...plan.Expr) plan.Expr {
	switch {
	case operator == "!=":
		return b.negated(at, b.compare(at, "=", args...))
	case operator == "between" && len(args) == 3:
		args[0] = b.repeatable(at, args[0])
		return plan.JoinBounds(b.call(at, "and", b.compare(at, ">=", args[0], args[1]), b.compare(at, "<=", args[0], args[2])))
	}
	b.alignPairValues(at, operator, args)
	if len(args) > 1 {
		if matches := b.compareNormalized(at, operator, args); matches != nil {
			return matches
		}
	}
	for i := 1; i < len(args); i++ {
		args[i] = b.literalLike(at, args[i], b.typeAgainst(args[0], args[i]))
	}
	if len(args) == 2 {
		args[0] = b.literalLike(at, args[0], b.typeAgainst(args[1], args[0]))
	}
	return b.call(at, operator, args...)
}

// typeAgainst is the type of e when it is compared with another expression. A field
// that only some indices map as a date is a timestamp against the text of one.
func (b *binder) typeAgainst(e, other plan.Expr) value.Type {
	if literal, ok := other.(*plan.Literal); ok && e.Type() == value.Dynamic && literal.Value.Kind() == value.String {
		if _, isTime := value.Coerce(literal.Value, value.Timestamp); isTime && b.holdsTimes(e) {
			return value.Timestamp
		}
	}
	return e.Type()
}

// holdsTimes reports whether e is a date or a timestamp, if only in some indices.
func (b *binder) holdsTimes(e plan.Expr) bool {
	if e.Type() != value.Dynamic {
		return e.Type() == value.Timestamp || e.Type() == value.Date
	}
	f := b.mappedField(e)
	return f != nil && slices.ContainsFunc(f.Mappings, schema.Mapping.IsDate)
}

// negated binds not. An equality on a field of nested objects is negated for each object.
func (b *binder) negated(at syntax.Expr, args ...plan.Expr) plan.Expr {
	if len(args) == 1 {
		call, ok := args[0].(*plan.Call)
		if ok && (call.Fn.Name == "=" || call.Fn.Name == "in") && b.isNestedField(call.Args[0]) {
			return b.call(at, function.DiffersName, call.Args...)
		}
	}
	return b.call(at, "not", args...)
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
			v, ok = b.Env.Zone.Parse(v.Text())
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
		return nullOf(other)
	case v.Kind() == value.Interval && other.IsNumeric(): // such as the difference of two times
		if _, micros := function.SpanLength(v); micros != 0 {
			v = value.OfDouble(float64(micros) / 1e6)
		}
	case v.Kind() == value.Decimal && (other == value.Float || other == value.Double),
		v.Kind() == value.Date && other == value.Timestamp:
		v, _ = b.Env.Zone.Coerce(v, other)
	}
	return plan.Constant(v)
}
