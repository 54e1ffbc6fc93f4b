package engine

import (
	"context"
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/translate/plan"
)

// Result is a whole answer. It is immutable, so that it can be shared.
type Result struct {
	Columns  []Column
	Rows     []value.Row
	Warnings []string
	// CacheStatus is the parameters of the Cache-Status header, such as "hit". It is
	// empty if no cache was involved.
	CacheStatus string
}

// Column is one column of an answer. Its type is never Dynamic or Decimal.
type Column struct {
	Name string
	Type value.Type
}

// Limited returns the query's plan, cut one row past the row limit so that the
// cut can be noticed.
func (q *Query) Limited() plan.Node {
	root := q.Plan.Root.(*plan.Project)
	return &plan.Project{Input: &plan.Limit{Input: root.Input, Count: q.Env.Settings.SizeLimit + 1}, Keep: root.Keep}
}

// Collect runs the query up to the row limit.
func (q *Query) Collect(ctx context.Context) (*Result, error) { return q.CollectFrom(ctx, q.Limited()) }

// CollectFrom is Collect over a plan that means the same as Limited.
func (q *Query) CollectFrom(ctx context.Context, root plan.Node) (*Result, error) {
	for retreats := 0; ; retreats++ {
		result, err := q.collect(ctx, root, q.Env.Settings.SizeLimit)
		if retreats == mostRetreats || !q.retreat(err) {
			return result, err
		}
	}
}

func (q *Query) collect(ctx context.Context, root plan.Node, limit int) (*Result, error) {
	ctx, warnings := diag.WithWarnings(ctx)
	rows, err := q.Open(ctx, root)
	if err != nil {
		return nil, err
	}
	memory := q.engine.Pool.Reserve()
	defer memory.Release()
	result := &Result{}
	err = plan.Drain(ctx, rows, func(row value.Row) error {
		result.Rows = append(result.Rows, q.Shown(row.Clone()))
		return memory.Need(row.Size())
	})
	if err != nil {
		return nil, err
	}
	if len(result.Rows) > limit {
		result.Rows = result.Rows[:limit]
		diag.Warn(ctx, "the result was cut at %d rows (plugins.query.size_limit)", limit)
	}
	if err := q.warnOfAbsentNames(ctx, result.Rows); err != nil {
		return nil, err
	}
	result.settleColumns(q.Plan.Outputs)
	result.Warnings = warnings.List()
	return result, nil
}

// Shown reduces, in place, the arrays of which a result shows only the first item.
func (q *Query) Shown(row value.Row) value.Row {
	for i, v := range row {
		first := v.IsFanOut() || (!q.Env.Settings.FieldTypeTolerance && q.Plan.Outputs[i].Type != value.Array)
		if v.Kind() == value.Array && first {
			if row[i] = value.Null; len(v.Items()) > 0 {
				row[i] = v.Items()[0]
			}
		}
	}
	return row
}

// settleColumns gives the columns the names and types that only the data can tell.
func (r *Result) settleColumns(outputs []plan.Output) {
	for _, output := range outputs {
		if output.Spread {
			r.spread(len(r.Columns), outputs, output.InOrder)
		} else {
			r.Columns = append(r.Columns, Column{Name: output.Name, Type: output.Type})
		}
	}
	for i := range r.Columns {
		r.settleType(i)
	}
}

// spread replaces the struct in cell i by its members, in lexicographic order or their own.
func (r *Result) spread(i int, outputs []plan.Output, inOrder bool) {
	seen := map[string]bool{}
	for _, output := range outputs {
		seen[output.Name] = !output.Spread
	}
	var names []string
	for _, row := range r.Rows {
		for _, m := range membersOf(row[i]) {
			if !seen[m.Name] {
				seen[m.Name], names = true, append(names, m.Name)
			}
		}
	}
	if !inOrder {
		slices.Sort(names)
	}
	places := make(map[string]int, len(names))
	for at, name := range names {
		places[name] = at
	}
	for n, row := range r.Rows {
		cells := make(value.Row, len(names))
		for _, m := range membersOf(row[i]) {
			if at, ok := places[m.Name]; ok {
				cells[at] = m.Value
			}
		}
		r.Rows[n] = slices.Concat(row[:i], cells, row[i+1:])
	}
	for _, name := range names {
		r.Columns = append(r.Columns, Column{Name: name, Type: value.Dynamic})
	}
}

func membersOf(v value.Value) []value.Member {
	if v.Kind() != value.Struct {
		return nil
	}
	return v.Members()
}

// settleType widens a dynamic or numeric column over its values, to string if
// nothing narrower holds them, and converts the values to match.
func (r *Result) settleType(i int) {
	t := r.Columns[i].Type
	if t != value.Dynamic && !t.IsNumeric() {
		return
	}
	dynamic := t == value.Dynamic
	if dynamic {
		t = value.Undefined
	}
	hasArrays := false
	for _, row := range r.Rows {
		if kind := row[i].Kind(); kind == value.Array {
			hasArrays = true
		} else if kind.IsInteger() && t.IsInteger() && value.Fits(t, row[i].Long()) {
			continue
		} else if widened, ok := value.Widen(t, kind); ok {
			t = widened
		} else {
			t = value.String
		}
	}
	switch {
	case t == value.Undefined && hasArrays:
		t = value.Array
	case t == value.Decimal:
		t = value.Double
	}
	r.Columns[i].Type = t
	for _, row := range r.Rows {
		if !dynamic || row[i].Kind() != value.Array {
			row[i] = value.CoerceEach(row[i], t)
		}
	}
}
