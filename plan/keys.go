package plan

import (
	"slices"

	"pplproxy/internal/value"
)

// Equality compares a value of the rows that are looked up with one from outside them.
type Equality struct{ Inner, Outer Expr }

// Exact reports whether the sides are equal just when value.Equal says so, with
// no text to convert, and no date to place in a time zone.
func (e Equality) Exact() bool {
	t, ok := value.Widen(e.Inner.Type(), e.Outer.Type())
	if min(e.Inner.Type(), e.Outer.Type()) == value.Date && t == value.Timestamp {
		return false
	}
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
	if !ok || IsRandom(e) || (args[0].Type() == value.Time) != (args[1].Type() == value.Time) {
		return Equality{}, false
	}
	for _, pair := range []Equality{{args[0], args[1]}, {args[1], args[0]}} {
		if inner.ReadBy(pair.Inner) && inner.Covers(pair.Inner) && !inner.ReadBy(pair.Outer) {
			return pair, true
		}
	}
	return Equality{}, false
}
