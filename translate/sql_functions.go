package translate

import (
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

// These functions have another meaning or another type in the plugin's SQL than in its PPL.
func init() {
	registerSQLForm(withArity(1, 2, bindRounding), "round", "truncate")
	registerSQLForm(returning(value.Long), "ceil", "floor")
	registerSQLForm(returning(value.Int), "sign")
	registerSQLForm(withArity(1, 1, bindSQLAbs), "abs")
	registerSQLForm(withArity(2, 3, bindSQLSubstring), "substring")
	registerSQLForm(withArity(3, 3, calling(function.ReplaceTextName)), "replace")
	registerSQLForm(withArity(1, 1, calling(function.ByteLengthName)), "length")
	registerSQLForm(calling("length"), "char_length", "character_length")
	registerSQLForm(bindOnDate(value.Date), "adddate", "subdate")
	registerSQLForm(bindOnDate(value.Timestamp),
		"hour", "hour_of_day", "minute", "minute_of_hour", "minute_of_day", "second", "second_of_minute")
	registerSQLForm(func(b *binder, c *syntax.Call) plan.Expr {
		if len(c.Args) == 0 {
			return b.convert(b.call(c, c.Name), value.Long)
		}
		return b.call(c, c.Name, b.exprs(c.Args)...)
	}, "unix_timestamp")
}

func calling(name string) func(*binder, *syntax.Call) plan.Expr {
	return func(b *binder, c *syntax.Call) plan.Expr { return b.call(c, name, b.exprs(c.Args)...) }
}

// bindOnDate is for a function that takes the text of a date, as its first argument, for a value of type t.
func bindOnDate(t value.Type) func(*binder, *syntax.Call) plan.Expr {
	return func(b *binder, c *syntax.Call) plan.Expr {
		args := b.exprs(c.Args)
		if len(args) > 0 && b.timeIn(args[0]).Kind() == value.Date {
			args[0] = b.convert(args[0], t)
		}
		return b.call(c, c.Name, args...)
	}
}

// returning is for a function that keeps its argument's type in PPL, and gives a whole number in SQL.
func returning(t value.Type) func(*binder, *syntax.Call) plan.Expr {
	return func(b *binder, c *syntax.Call) plan.Expr {
		result := b.call(c, c.Name, b.exprs(c.Args)...)
		if result.Type().IsInteger() {
			return b.reportAs(result, reportedType{of: t})
		}
		return b.convert(result, t)
	}
}

// bindRounding gives a long or a double.
func bindRounding(b *binder, c *syntax.Call) plan.Expr {
	args := b.exprs(c.Args)
	if args[0].Type() == value.Float {
		args[0] = b.convert(args[0], value.Double)
	}
	result := b.call(c, c.Name, args...)
	if result.Type().IsInteger() {
		b.reportAs(result, reportedType{of: value.Long})
	}
	return result
}

func bindSQLAbs(b *binder, c *syntax.Call) plan.Expr {
	operand := b.expr(c.Args[0])
	if operand.Type() == value.Undefined {
		return nullOf(value.TinyInt) // the plugin takes the narrowest number
	}
	return b.reportAsWidest(b.call(c, c.Name, operand), operand)
}

// bindSQLSubstring is PPL's substring wherever the two agree, since that can be pushed down.
func bindSQLSubstring(b *binder, c *syntax.Call) plan.Expr {
	args := b.exprs(c.Args)
	result := b.call(c, "substring", args...)
	if start, ok := args[1].(*plan.Literal); b.err != nil || (ok && start.Of.IsInteger() && !start.Value.IsNull() && start.Value.Long() > 0) {
		return result
	}
	return b.call(c, function.SubstringFromEndName, args...)
}
