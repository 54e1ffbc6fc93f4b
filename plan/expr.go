package plan

import (
	"pplproxy/internal/function"
	"pplproxy/internal/value"
)

// Expr computes one value from a row.
type Expr interface {
	Type() value.Type
}

// Literal is a constant.
type Literal struct {
	Value value.Value
	Of    value.Type
}

// Constant returns a literal of v's own type.
func Constant(v value.Value) *Literal { return &Literal{Value: v, Of: v.Kind()} }

// Call applies a function from the table.
type Call struct {
	Fn   *function.Function
	Args []Expr
	Of   value.Type
}

// Case is the value of the first branch whose condition is true, or Else. Other
// branches are not evaluated.
type Case struct {
	Branches []Branch
	Else     Expr
	Of       value.Type
}

// Branch is one arm of a Case.
type Branch struct{ When, Then Expr }

// Convert is CoerceEach in the query's zone: what does not convert is null.
type Convert struct {
	Value Expr
	To    value.Type
}

// Member follows a dotted path into a struct, as value.At does.
type Member struct {
	Value Expr
	Path  string
	Of    value.Type
}

// Lambda is a function argument. Its Body reads Params beside the row.
type Lambda struct {
	Params []*Column
	Body   Expr
}

// Type implements Expr.
func (e *Literal) Type() value.Type { return e.Of }

// Type implements Expr.
func (e *Call) Type() value.Type { return e.Of }

// Type implements Expr.
func (e *Case) Type() value.Type { return e.Of }

// Type implements Expr.
func (e *Convert) Type() value.Type { return e.To }

// Type implements Expr.
func (e *Member) Type() value.Type { return e.Of }

// Type implements Expr.
func (*Lambda) Type() value.Type { return value.Lambda }

// SiteOf describes a call with these arguments to the function table.
func SiteOf(args []Expr, result value.Type) function.Site {
	site := function.Site{Result: result, Types: make([]value.Type, len(args)), Constants: make([]*value.Value, len(args))}
	for i, arg := range args {
		site.Types[i] = arg.Type()
		if literal, ok := arg.(*Literal); ok {
			site.Constants[i] = &literal.Value
		}
	}
	return site
}

// Predicate calls a Boolean function whose argument types are known to fit.
func Predicate(name string, args ...Expr) *Call {
	return &Call{Fn: function.Named(name), Args: args, Of: value.Boolean}
}

// AsCall returns the arguments of e if it calls the named function.
func AsCall(e Expr, name string) ([]Expr, bool) {
	if call, ok := e.(*Call); ok && call.Fn.Name == name {
		return call.Args, true
	}
	return nil, false
}

// Volatility returns the highest volatility of the functions in e.
func Volatility(e Expr) function.Volatility {
	highest := function.Immutable
	Visit(e, func(e Expr) {
		if call, ok := e.(*Call); ok {
			highest = max(highest, call.Fn.Volatility)
		}
	})
	return highest
}

// IsRandom reports whether e may differ from call to call.
func IsRandom(e Expr) bool { return Volatility(e) == function.PerRow }

// Exprs returns columns as the expressions that read them.
func Exprs(columns []*Column) []Expr {
	exprs := make([]Expr, len(columns))
	for i, column := range columns {
		exprs[i] = column
	}
	return exprs
}
