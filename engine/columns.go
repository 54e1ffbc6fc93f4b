package engine

import (
	"slices"

	"pplproxy/internal/value"
	"pplproxy/plan"
)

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
