package translate

import (
	"maps"
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() { registerSpecialForm(bindCast, "cast") }

var castTypes = map[string]value.Type{
	"int": value.Int, "integer": value.Int, "long": value.Long, "bigint": value.Long, "float": value.Float,
	"double": value.Double, "string": value.String, "boolean": value.Boolean, "date": value.Date,
	"time": value.Time, "timestamp": value.Timestamp, "ip": value.IP,
}

func bindCast(b *binder, call *syntax.Call) plan.Expr {
	operand, typeName := b.expr(call.Args[0]), call.Args[1].(*syntax.Literal)
	name := typeName.Value.Text()
	if name == "json" {
		return b.call(call, "json", operand)
	}
	to, known := castTypes[name]
	if !known {
		names := slices.Sorted(maps.Keys(castTypes))
		b.fail(diag.At(typeName.Span, diag.Syntax, "unknown type %q", name).Hint("cast takes one of %v", names).Suggest(name, names))
		return operand
	}
	from, caster := operand.Type(), function.CastName(to)
	if to.IsTemporal() {
		caster = to.String()
	}
	if _, _, ok := function.Named(caster).Sig.Resolve([]value.Type{from}); !ok {
		b.failAt(call, diag.Type, "cannot cast %s to %s", from, to)
	}
	literal, constant := operand.(*plan.Literal)
	switch {
	case constant && from == value.String && to == value.Timestamp:
		if parsed, _ := value.ParseTemporal(literal.Value.Text()); parsed.Kind() == value.Time {
			b.failAt(call, diag.Evaluation, "%s is not a valid timestamp: it has no date", literal.Value)
		}
	case from == to, to.IsNumeric() && (from.IsNumeric() || from == value.String),
		to == value.String && from != value.Boolean && from < value.Array:
		return b.convert(operand, to)
	}
	return b.call(call, caster, operand)
}
