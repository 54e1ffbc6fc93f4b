package translate

import (
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

func init() { register(bindStreamStats) }

func bindStreamStats(b *binder, s *syntax.StreamStats) {
	measured := measuringOf(s.Aggregates)
	_, sliding := plan.Partition(measured.calls, func(a syntax.Aggregate) bool { return isPositional(a.Call) })
	running := &plan.Running{
		Keys: b.partitionKeys(s.By), Measures: b.windowMeasures(sliding), Size: s.Window, Preceding: !s.Current,
		// With a reset the plugin's window is always global.
		Global: s.Global || s.ResetBefore != nil || s.ResetAfter != nil,
	}
	if s.ResetBefore != nil {
		running.ResetBefore = b.condition(s.ResetBefore)
	}
	if s.ResetAfter != nil {
		outer := b.locals
		for _, m := range running.Measures {
			if _, ok := b.scope.find(m.Column.Name); !ok {
				b.locals = append(slices.Clip(b.locals), m.Column)
			}
		}
		running.ResetAfter, b.locals = b.condition(s.ResetAfter), outer
	}
	order, measures := plan.OrderOf(b.node).Keys, running.Measures
	var place *plan.Column
	if s.TimeWindow != nil {
		place = b.frameByTime(running, s, order)
	}
	running.Input, b.node = b.node, running
	if place != nil {
		b.arrangeBy(plan.SortKey{Value: place})
	}
	var columns []*plan.Column
	for _, a := range measured.calls {
		if !isPositional(a.Call) {
			columns, measures = append(columns, measures[0].Column), measures[1:]
			continue
		}
		if s.ResetBefore != nil || s.ResetAfter != nil {
			b.failAt(a.Call, diag.Semantic, "%s does not go with reset_before or reset_after", a.Call.Name)
		}
		result := plan.Assign(a.Name.Text, b.positional(a.Call, running.Keys, order))
		b.node, columns = &plan.Extend{Input: b.node, Computed: []plan.Assignment{result}}, append(columns, result.Column)
	}
	b.showMeasures(measured, columns, running.Keys, s.BucketNullable)
}

// frameByTime puts the rows in the order of their time, unless they are in it or its reverse.
// If it moves them, it returns the number that each had before.
func (b *binder) frameByTime(running *plan.Running, s *syntax.StreamStats, order []plan.SortKey) (place *plan.Column) {
	width := b.width(s.TimeWindow)
	var micros int64
	if width.Kind() == value.Interval {
		_, micros = function.SpanLength(width)
	}
	if micros == 0 || s.Window > 0 {
		b.failAt(s.TimeWindow, diag.Semantic, "time_window takes a length such as 5m, of weeks at most, and does not go with window")
	}
	written := b.field(s.Time)
	key := plan.SortKey{Value: b.convert(written, value.Timestamp)}
	if len(order) > 0 && order[0].Value == key.Value {
		key = order[0]
	} else {
		place = b.rowNumber(s)
		b.arrangeBy(key)
	}
	running.Time, running.Size = key.Value, int(micros)
	running.Descending = key.Descending
	return place
}

// isPositional is true for the calls that read a row's place in its group, whatever the window.
func isPositional(call *syntax.Call) bool {
	return slices.Contains([]string{"row_number", "rank", "dense_rank", "lag", "lead"}, call.Name)
}

func (b *binder) positional(call *syntax.Call, keys []plan.Expr, order []plan.SortKey) plan.Expr {
	switch {
	case call.Name == "lag" || call.Name == "lead":
		return b.neighbour(call, keys)
	case len(call.Args) > 0:
		b.failAt(call, diag.Type, "%s takes no argument", call.Name)
	case call.Name == "row_number":
		return b.rowNumber(call, keys...)
	case len(order) == 0:
		b.fail(diag.At(call.Span, diag.Semantic, "%s() needs sorted rows", call.Name).Hint("put a sort before streamstats"))
	}
	amongTied := b.rowNumber(call, slices.Concat(keys, plan.Operands(&plan.Sort{Keys: order}))...)
	if call.Name == "rank" {
		return b.call(call, "+", b.call(call, "-", b.rowNumber(call, keys...), amongTied), intConstant(1))
	}
	ties := b.aggregate(call, "ties", "count")
	ties.Where = plan.Predicate("=", amongTied, intConstant(1))
	b.node = &plan.Running{Input: b.node, Keys: keys, Measures: []plan.Measure{ties}}
	return ties.Column
}

// neighbour binds lag(x[, rows[, default]]). lead is lag over the rows in reverse.
func (b *binder) neighbour(call *syntax.Call, keys []plan.Expr) plan.Expr {
	given := b.exprs(call.Args)
	args := []plan.Expr{plan.Constant(value.Null), intConstant(1), plan.Constant(value.Null)}
	copy(args, given)
	rows, ok := args[1].(*plan.Literal)
	if len(given) == 0 || len(given) > len(args) || !ok || !rows.Of.IsInteger() || rows.Value.Long() < 1 {
		b.failAt(call, diag.Type, "%s takes a value, then perhaps a number of rows from 1 and a default", call.Name)
		return args[0]
	}
	if call.Name == "lead" {
		place := plan.SortKey{Value: b.rowNumber(call)}
		b.arrangeBy(plan.SortKey{Value: place.Value, Descending: true})
		defer b.arrangeBy(place)
	}
	// In a tuple, a null is a value that first does not skip.
	first, count := b.aggregate(call, call.Name, "first", b.call(call, "$tuple", args[0], boolConstant(true))), b.aggregate(call, "rows", "count")
	b.node = &plan.Running{Input: b.node, Keys: keys, Measures: []plan.Measure{first, count}, Size: int(rows.Value.Long()), Preceding: true}
	found := slot(first.Column, 0, args[0].Type())
	if len(given) < len(args) {
		return ifElse(plan.Predicate("=", count.Column, rows), found, nullOf(found.Type()))
	}
	return choose(plan.Predicate("=", count.Column, rows), found, args[2])
}

// rowNumber counts the rows from 1, apart for each group if there are keys.
func (b *binder) rowNumber(at syntax.Expr, keys ...plan.Expr) *plan.Column {
	count := b.aggregate(at, "row", "count")
	b.node = &plan.Running{Input: b.node, Keys: keys, Measures: []plan.Measure{count}}
	return count.Column
}
