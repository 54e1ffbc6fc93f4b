package translate

import (
	"slices"
	"strings"

	"pplproxy/internal/diag"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

// sqlForms bind the calls that mean something else in SQL than in PPL, or are only SQL's. All others are PPL's.
var sqlForms = map[string]func(*binder, *syntax.Call) plan.Expr{}

func registerSQLForm(bind func(*binder, *syntax.Call) plan.Expr, names ...string) {
	for _, name := range names {
		sqlForms[name] = bind
	}
}

func init() {
	registerExpr(func(_ *binder, e *boundExpr) plan.Expr { return e.bound })
	registerSQLForm(bindSQLComparison, "=", "!=", "<", "<=", ">", ">=", "in", "between")
	registerSQLForm(func(b *binder, c *syntax.Call) plan.Expr { return b.negated(c, b.exprs(c.Args)...) }, "not")
	registerSQLForm(bindNotDistinct, syntax.NotDistinct)
	registerSQLForm(bindCaseOf, syntax.CaseOf)
	registerSQLForm(withArity(2, 2, bindArithmetic), "+", "-", "*", "/", "%")
	registerSQLForm(withArity(2, 3, bindSQLLike), "like")
	registerSQLForm(withArity(2, 2, bindSQLRegexp), "regexp")
	registerSQLForm(bindSQLCast, "cast")
}

// boundExpr stands in a tree for a value that is bound already.
type boundExpr struct {
	syntax.Span
	bound plan.Expr
}

// withArgs is a call of PPL's on values that are bound already.
func withArgs(c *syntax.Call, name string, args ...plan.Expr) *syntax.Call {
	call := &syntax.Call{Span: c.Span, Name: name}
	for _, arg := range args {
		call.Args = append(call.Args, &boundExpr{c.Span, arg})
	}
	return call
}

// sqlExpr binds what SQL binds otherwise than PPL, and is nil for the rest.
func (b *binder) sqlExpr(e syntax.Expr) plan.Expr {
	if named := b.aliased[e]; named != nil {
		return b.itemColumn(named)
	}
	if column := b.settled[e]; column != nil {
		return b.afterGroupings(e, column, "this")
	}
	call, isCall := e.(*syntax.Call)
	_, isModified := e.(*syntax.Modified)
	_, isStar := e.(*syntax.Star)
	switch {
	case isSQLAggregate(e):
		b.fail(diag.At(e.Where(), diag.Semantic, "an aggregate cannot stand here").
			Hint("it belongs in the select list, HAVING or ORDER BY, and not inside another"))
	case isModified:
		b.fail(diag.At(e.Where(), diag.Semantic, "a window function cannot stand here").
			Hint("it belongs in the select list or ORDER BY; to filter on it, select it in a subquery"))
	case isStar:
		b.failAt(e, diag.Syntax, "* cannot stand in an expression")
	case !isCall:
		return nil
	case isPositional(call):
		b.failAt(e, diag.Syntax, "%s needs OVER (...)", call.Name)
	case b.stopped():
	case sqlForms[call.Name] != nil:
		return sqlForms[call.Name](b, call)
	default:
		return b.reportAlternatives(bindCall(b, call), call.Name == "case")
	}
	return plan.Constant(value.Null)
}

// bindSQLComparison has none of PPL's exceptions to null logic.
func bindSQLComparison(b *binder, c *syntax.Call) plan.Expr {
	args := b.exprs(c.Args)
	hasNumber := slices.ContainsFunc(args, func(e plan.Expr) bool { return e.Type().IsNumeric() })
	hasFloat := slices.ContainsFunc(args, func(e plan.Expr) bool { return e.Type() == value.Float })
	for i, arg := range args {
		if _, constant := arg.(*plan.Literal); constant && hasFloat && arg.Type() == value.Double {
			args[i] = b.convert(arg, value.Float) // as the index compares, so that a parameter of 6.2 finds 6.2
		} else if hasNumber {
			args[i] = b.asNumber(c, arg)
		}
	}
	return b.compare(c, c.Name, args...)
}

// readTextsAsTimes gives the constants among alternatives the type of the others, if those are times and all the constants spell one.
func (b *binder) readTextsAsTimes(at syntax.Expr, alternatives []plan.Expr) {
	i := slices.IndexFunc(alternatives, func(e plan.Expr) bool { return e.Type().IsTemporal() })
	if i < 0 || slices.ContainsFunc(alternatives, func(e plan.Expr) bool { return e.Type() == value.String && b.timeIn(e).IsNull() }) {
		return
	}
	for j, e := range alternatives {
		if e.Type() == value.String {
			alternatives[j] = b.literalLike(at, e, alternatives[i].Type())
		}
	}
}

// timeIn returns the date or time that a constant text spells, or null.
func (b *binder) timeIn(e plan.Expr) value.Value {
	if literal, ok := e.(*plan.Literal); ok && literal.Value.Kind() == value.String {
		if v, ok := b.Env.Zone.Parse(literal.Value.Text()); ok {
			return v
		}
	}
	return value.Null
}

// asNumber makes 1 or 0 of a Boolean, and leaves other values alone.
func (b *binder) asNumber(at syntax.Expr, e plan.Expr) plan.Expr {
	if e.Type() != value.Boolean {
		return e
	}
	return b.call(at, function.CastName(value.Int), e)
}

func bindNotDistinct(b *binder, c *syntax.Call) plan.Expr {
	x, y := b.repeatable(c, b.expr(c.Args[0])), b.repeatable(c, b.expr(c.Args[1]))
	bothNull := b.call(c, "and", b.call(c, "isnull", x), b.call(c, "isnull", y))
	return b.call(c, "coalesce", bindSQLComparison(b, withArgs(c, "=", x, y)), bothNull)
}

func bindCaseOf(b *binder, c *syntax.Call) plan.Expr {
	operand := &boundExpr{c.Args[0].Where(), b.repeatable(c, b.expr(c.Args[0]))}
	args := slices.Clone(c.Args[1:])
	for i := 0; i+1 < len(args); i += 2 {
		args[i] = &syntax.Call{Span: args[i].Where(), Name: "=", Args: []syntax.Expr{operand, args[i]}}
	}
	return b.expr(&syntax.Call{Span: c.Span, Name: "case", Args: args})
}

// bindArithmetic computes with doubles where PPL has exact decimals, and not with text.
func bindArithmetic(b *binder, c *syntax.Call) plan.Expr {
	args := b.exprs(c.Args)
	movesTime := slices.ContainsFunc(args, func(e plan.Expr) bool { return e.Type().IsTemporal() || e.Type() == value.Interval })
	for i, arg := range args {
		if arg.Type() == value.Decimal {
			args[i] = b.convert(arg, value.Double)
		} else if arg.Type() == value.String && !movesTime {
			b.fail(diag.At(c.Args[i].Where(), diag.Type, "%s takes numbers, and this is text", c.Name).
				Hint("join texts with || or CONCAT, or convert with CAST(x AS DOUBLE)"))
		}
	}
	var result plan.Expr
	if c.Name == "+" || c.Name == "-" {
		result = bindPlusOrMinus(b, withArgs(c, c.Name, args...))
	} else {
		result = b.call(c, c.Name, args...)
	}
	return b.reportAsWidest(result, args...)
}

// bindSQLLike ignores case, as the plugin does.
func bindSQLLike(b *binder, c *syntax.Call) plan.Expr {
	args := b.exprs(c.Args)
	if len(args) == 3 {
		pattern, isConstant := args[1].(*plan.Literal)
		escape, isSign := args[2].(*plan.Literal)
		if !isConstant || !isSign || escape.Of != value.String || len([]rune(escape.Value.Text())) != 1 {
			b.failAt(c, diag.Unsupported, "ESCAPE takes one character in quotes, after a constant pattern")
		} else if pattern.Of == value.String {
			args[1] = textConstant(withBackslashes(pattern.Value.Text(), escape.Value.Text()))
		}
	}
	return b.call(c, "ilike", args[:2]...)
}

// withBackslashes rewrites a pattern that has another escape character.
func withBackslashes(pattern, escape string) string {
	return strings.NewReplacer(escape+escape, likeEscaper.Replace(escape), escape+"%", `\%`, escape+"_", `\_`, `\`, `\\`).Replace(pattern)
}

// bindSQLRegexp matches the whole text, where PPL matches any part.
func bindSQLRegexp(b *binder, c *syntax.Call) plan.Expr {
	args := b.exprs(c.Args)
	if _, constant := args[1].(*plan.Literal); constant {
		b.call(c, "regexp_match", args...) // for an error about the pattern as it was written
	}
	return b.call(c, "regexp_match", args[0], b.call(c, "concat", textConstant(`\A(?:`), args[1], textConstant(`)\z`)))
}

func bindSQLCast(b *binder, c *syntax.Call) plan.Expr {
	operand := b.expr(c.Args[0])
	if operand.Type() == value.Boolean && c.Args[1].(*syntax.Literal).Value.Text() == "string" {
		return b.convert(operand, value.String) // in lower case
	}
	cast := bindCast(b, &syntax.Call{Span: c.Span, Name: c.Name, Args: []syntax.Expr{&boundExpr{c.Args[0].Where(), operand}, c.Args[1]}})
	if b.reported(cast) != (reportedType{of: cast.Type()}) {
		return &plan.Convert{Value: cast, To: cast.Type()}
	}
	return cast
}
