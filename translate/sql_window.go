package translate

import (
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate/syntax"
)

// windowsIn lists the calls with OVER, but for those inside another.
func windowsIn(list []syntax.Expr) (windows []*syntax.Modified) {
	for _, e := range list {
		walk(e, func(e syntax.Expr) bool {
			m, ok := e.(*syntax.Modified)
			if ok && m.Over != nil {
				windows = append(windows, m)
			}
			return !ok
		})
	}
	return windows
}

// partitions are the rows of a window, in its order.
type partitions struct {
	keys  []plan.Expr
	order []plan.SortKey
}

// settleWindows computes the windows in some expressions. The rows are left in the order of the last, as in the plugin.
func (b *binder) settleWindows(list []syntax.Expr) {
	var done []syntax.Expr
	var last *syntax.Over
	var rows partitions
	for _, window := range windowsIn(list) {
		if b.stopped() {
			return
		}
		if i := b.indexOfSame(done, window); i >= 0 {
			b.settled[window] = b.settled[done[i]]
			continue
		}
		if last == nil || !b.sameOrder(last, window.Over) {
			last, rows = window.Over, b.partition(window.Over)
		}
		b.settled[window] = b.hold(window.Call.Name, b.windowValue(window, rows))
		done = append(done, window)
	}
}

func (b *binder) sameOrder(x, y *syntax.Over) bool {
	return slices.EqualFunc(x.PartitionBy, y.PartitionBy, b.same) && slices.EqualFunc(x.OrderBy, y.OrderBy, func(x, y syntax.OrderKey) bool {
		return b.same(x.Value, y.Value) && x.Descending == y.Descending && x.NullsFirst == y.NullsFirst
	})
}

func (b *binder) sameWindow(x, y *syntax.Over) bool {
	if x == nil || y == nil {
		return x == y
	}
	return x.From == y.From && x.To == y.To && x.WithPeers == y.WithPeers && b.sameOrder(x, y)
}

func (b *binder) partition(over *syntax.Over) (rows partitions) {
	var byKeys []plan.SortKey
	for _, e := range over.PartitionBy {
		key := b.hold("key", b.groupable(b.expr(e)))
		rows.keys = append(rows.keys, key)
		byKeys = append(byKeys, plan.SortKey{Value: key})
	}
	if rows.order = b.orderKeys(over.OrderBy); len(rows.order) > 0 {
		b.sortBy(append(byKeys, rows.order...)...)
	}
	return rows
}

func (b *binder) windowValue(window *syntax.Modified, rows partitions) plan.Expr {
	call := window.Call
	isEnd := call.Name == "first_value" || call.Name == "last_value"
	switch {
	case !isEnd && !isPositional(call):
		if !isSQLAggregate(call) {
			b.failAt(call, diag.Unsupported, "%s with these arguments is not supported as a window function", call.Name)
		}
		if over := window.Over; window.Distinct && call.Name != "count" && over.From != -syntax.Unbounded {
			b.failAt(window, diag.Unsupported, "DISTINCT needs a frame that starts with UNBOUNDED PRECEDING")
		}
		return b.overFrame(window.Over, rows, b.sqlMeasure(window, rows.keys))
	case window.Distinct || window.Filter != nil:
		b.failAt(window, diag.Semantic, "%s takes neither DISTINCT nor FILTER", call.Name)
	case isEnd && len(call.Args) != 1:
		b.failAt(call, diag.Type, "%s takes one value", call.Name)
	case isEnd:
		return b.endOfFrame(window, rows)
	case call.Name == "lag" || call.Name == "lead":
		return b.positional(call, rows.keys, rows.order)
	case call.Name != "row_number" && len(rows.order) == 0:
		return intConstant(1) // all rows tie
	default:
		return b.reportAs(b.positional(call, rows.keys, rows.order), reportedType{of: value.Int})
	}
	return plan.Constant(value.Null)
}

func (b *binder) endOfFrame(window *syntax.Modified, rows partitions) plan.Expr {
	name, over := "last", window.Over
	if (window.Call.Name == "first_value") != looksAhead(over, rows) {
		name = "first"
	}
	operand := b.expr(window.Call.Args[0])
	end := b.overFrame(over, rows, b.aggregate(window, name, name, b.nullable(window, operand)))
	return b.reportAs(slot(end, 0, operand.Type()), b.reported(operand))
}

// nullable wraps a value, so that first and last do not skip a null.
func (b *binder) nullable(at syntax.Expr, e plan.Expr) plan.Expr {
	return b.call(at, "$tuple", e, boolConstant(true))
}

func isWholePartition(over *syntax.Over, rows partitions) bool {
	return (over.From == -syntax.Unbounded && over.To == syntax.Unbounded) || (over.WithPeers && len(rows.order) == 0)
}

// looksAhead is true for a frame that is computed over the rows in reverse.
func looksAhead(over *syntax.Over, rows partitions) bool {
	return over.To > 0 && !isWholePartition(over, rows)
}

// overFrame gives each row the measure of its frame.
func (b *binder) overFrame(over *syntax.Over, rows partitions, m plan.Measure) plan.Expr {
	from, to := over.From, over.To
	if looksAhead(over, rows) {
		from, to = -to, -from
	}
	isOffset := func(bound int) bool { return bound != 0 && bound != syntax.Unbounded && bound != -syntax.Unbounded }
	switch {
	case over.WithPeers && (isOffset(from) || isOffset(to)):
		b.fail(diag.At(over.Span, diag.Unsupported, "RANGE with a distance is not supported").Hint("count rows with ROWS"))
	case isWholePartition(over, rows):
		b.node = &plan.Window{Input: b.node, Keys: rows.keys, Measures: []plan.Measure{m}}
		return m.Column
	case to != 0 && to != -1:
		b.failAt(over, diag.Unsupported, "a frame must start or end at the current row or next to it, or cover the partition")
	}
	if looksAhead(over, rows) {
		place := b.rowNumber(over)
		b.arrangeBy(plan.SortKey{Value: place, Descending: true})
		defer b.arrangeBy(plan.SortKey{Value: place})
	}
	peers := slices.Concat(rows.keys, plan.Operands(&plan.Sort{Keys: rows.order}))
	if over.WithPeers && from == 0 {
		b.node = &plan.Window{Input: b.node, Keys: peers, Measures: []plan.Measure{m}}
		return m.Column
	}
	running := &plan.Running{Input: b.node, Keys: rows.keys, Measures: []plan.Measure{m}, Preceding: to == -1}
	if from != -syntax.Unbounded {
		running.Size = to - from + 1
	}
	b.node = running
	if !over.WithPeers {
		return m.Column
	}
	ofLastPeer := b.aggregate(over, "last", "last", b.nullable(over, m.Column))
	b.node = &plan.Window{Input: b.node, Keys: peers, Measures: []plan.Measure{ofLastPeer}}
	return b.reportAs(slot(ofLastPeer.Column, 0, m.Column.Of), b.reported(m.Column))
}
