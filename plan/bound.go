package plan

import "pplproxy/internal/value"

// TimeBound is a condition such as `@timestamp >= '2024-02-01'`.
type TimeBound struct {
	Column *Column
	Limit  value.Value
	// Upper is set for < and <=, and Inclusive for <= and >=.
	Upper, Inclusive bool
}

// AsTimeBound reports whether a condition compares a column with a fixed time.
func AsTimeBound(condition Expr) (TimeBound, bool) {
	for _, name := range []string{"<", "<=", ">", ">="} {
		args, ok := AsCall(condition, name)
		if !ok {
			continue
		}
		column, isColumn := args[0].(*Column)
		limit, isLiteral := args[1].(*Literal)
		if isColumn && isLiteral && column.Of == value.Timestamp && limit.Value.Kind() == value.Timestamp {
			return TimeBound{Column: column, Limit: limit.Value, Upper: name[0] == '<', Inclusive: len(name) == 2}, true
		}
	}
	return TimeBound{}, false
}

// Admits reports whether a time meets the bound.
func (b TimeBound) Admits(t value.Value) bool {
	order := value.Compare(t, b.Limit)
	if order == 0 {
		return b.Inclusive
	}
	return (order < 0) == b.Upper
}
