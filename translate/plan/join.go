package plan

import (
	"slices"

	"pplproxy/internal/function"
	"pplproxy/internal/value"
)

// JoinKind says which rows a join yields.
type JoinKind string

// The kinds. Semi and anti joins yield only the left columns.
const (
	InnerJoin JoinKind = "inner"
	LeftJoin  JoinKind = "left"
	RightJoin JoinKind = "right"
	FullJoin  JoinKind = "full"
	SemiJoin  JoinKind = "semi"
	AntiJoin  JoinKind = "anti"
)

// KeepsLeft reports whether a left row without a match is yielded.
func (k JoinKind) KeepsLeft() bool { return k == LeftJoin || k == FullJoin || k == AntiJoin }

// KeepsRight reports whether a right row without a match is yielded.
func (k JoinKind) KeepsRight() bool { return k == RightJoin || k == FullJoin }

// OnlyFilters reports whether the join yields nothing but left rows.
func (k JoinKind) OnlyFilters() bool { return k == SemiJoin || k == AntiJoin }

// Join pairs the rows for which On is true. Rows come in the left's order, the
// matches of each in the right's order, and unmatched right rows last.
type Join struct {
	Kind        JoinKind
	Left, Right Node
	On          Expr
}

// Columns implements Node.
func (n *Join) Columns() []*Column {
	if n.Kind.OnlyFilters() {
		return n.Left.Columns()
	}
	return slices.Concat(n.Left.Columns(), n.Right.Columns())
}

// Zip puts the rows of two inputs side by side, and pads the shorter with nulls.
type Zip struct{ Left, Right Node }

// Columns implements Node.
func (n *Zip) Columns() []*Column { return slices.Concat(n.Left.Columns(), n.Right.Columns()) }

// Cut keeps the first Count rows, and warns if there were more.
type Cut struct {
	Input Node
	Count int
	// Setting names the limit in the warning.
	Setting string
}

// Columns implements Node.
func (n *Cut) Columns() []*Column { return n.Input.Columns() }

// Equality compares a value of the rows that are looked up with one from outside them.
type Equality struct{ Inner, Outer Expr }

// Exact reports whether the sides are equal just when value.Equal says so, with
// no text to convert.
func (e Equality) Exact() bool {
	t, ok := value.Widen(e.Inner.Type(), e.Outer.Type())
	return ok && t != value.Dynamic && e.Inner.Type() != value.Array
}

// Keys are alternatives. Where the condition that they come from is true, all
// equalities of some alternative hold. There is at least one, perhaps empty.
type Keys [][]Equality

// Selective reports whether every alternative has an equality.
func (k Keys) Selective() bool {
	return !slices.ContainsFunc(k, func(all []Equality) bool { return len(all) == 0 })
}

// KeysOf finds the equalities by which to look up the inner rows that may satisfy
// a condition.
func KeysOf(condition Expr, inner []*Column) Keys { return keysOf(condition, SetOf(inner)) }

func keysOf(condition Expr, inner ColumnSet) Keys {
	if args, ok := AsCall(condition, "or"); ok {
		if either := slices.Concat(keysOf(args[0], inner), keysOf(args[1], inner)); either.Selective() {
			return either
		}
		return Keys{nil}
	}
	var always []Equality
	alternatives := Keys{nil}
	for _, conjunct := range Conjuncts(condition) {
		if equality, ok := asEquality(conjunct, inner); ok {
			always = append(always, equality)
		} else if _, ok := AsCall(conjunct, "or"); ok && !alternatives.Selective() {
			alternatives = keysOf(conjunct, inner)
		}
	}
	for i := range alternatives {
		alternatives[i] = slices.Concat(always, alternatives[i])
	}
	return alternatives
}

func asEquality(e Expr, inner ColumnSet) (Equality, bool) {
	args, ok := AsCall(e, "=")
	// A time equals a timestamp on the query's date, which no hash key can say.
	if !ok || Volatility(e) == function.PerRow || (args[0].Type() == value.Time) != (args[1].Type() == value.Time) {
		return Equality{}, false
	}
	for _, pair := range []Equality{{args[0], args[1]}, {args[1], args[0]}} {
		if inner.ReadBy(pair.Inner) && inner.Covers(pair.Inner) && !inner.ReadBy(pair.Outer) {
			return pair, true
		}
	}
	return Equality{}, false
}

// ReadBy reports whether e reads a column of the set.
func (s ColumnSet) ReadBy(e Expr) bool {
	return slices.ContainsFunc(FreeColumns(e), func(c *Column) bool { return s[c] })
}

// Covers reports whether e reads only columns of the set.
func (s ColumnSet) Covers(e Expr) bool {
	return !slices.ContainsFunc(FreeColumns(e), func(c *Column) bool { return !s[c] })
}

// RejectsNull returns columns whose being null keeps a condition from being true.
func RejectsNull(condition Expr) []*Column {
	var columns []*Column
	for _, conjunct := range Conjuncts(condition) {
		if args, ok := AsCall(conjunct, "isnotnull"); ok {
			conjunct = args[0]
		}
		columns = append(columns, nullWith(conjunct)...)
	}
	return columns
}

// nullWith returns columns whose being null makes e null.
func nullWith(e Expr) []*Column {
	if column, ok := e.(*Column); ok {
		return []*Column{column}
	}
	if args, ok := AsCall(e, "in"); ok {
		return nullWith(args[0])
	}
	var columns []*Column
	if call, ok := e.(*Call); ok && !call.Fn.TakesNulls {
		for _, arg := range call.Args {
			columns = append(columns, nullWith(arg)...)
		}
	}
	return columns
}
