package engine

import (
	"errors"
	"math"
	"slices"

	"pplproxy/coordinator"
	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// finishColumns gives the columns the names and types that only the data can tell.
func (r *Result) finishColumns(outputs []plan.Output, memory *coordinator.Reservation) error {
	for _, output := range outputs {
		if !output.Spread {
			r.Columns = append(r.Columns, columnOf(output))
			r.takeReportedType(len(r.Columns)-1, output.Reported)
		} else if err := r.spread(len(r.Columns), outputs, output.InOrder, memory); err != nil {
			return err
		}
	}
	for i := range r.Columns {
		r.decideType(i)
	}
	return nil
}

// takeReportedType starts a column with the type that SQL reports. A whole number that does not fit widens it again.
func (r *Result) takeReportedType(i int, reported value.Type) {
	if reported == value.Undefined {
		return
	}
	r.Columns[i].Type = reported
	if reported != value.Float {
		return
	}
	for _, row := range r.Rows {
		if row[i].Kind().IsNumeric() && math.Abs(row[i].Double()) <= math.MaxFloat32 {
			row[i] = value.CoerceEach(row[i], reported)
		}
	}
}

// reserveColumns counts a cell for every row, though most may be null, and its place in the reply.
func (r *Result) reserveColumns(count int, memory *coordinator.Reservation) error {
	cellSize := value.Null.Size() + 2*int64(len("null,"))
	err := memory.Need(int64(count) * int64(len(r.Rows)) * cellSize)
	if fault, ok := errors.AsType[*diag.Error](err); ok && fault.Code == diag.LimitExceeded {
		return diag.New(fault.Code, "the data has %d different names, and with a column for each in %d rows, %s",
			count, len(r.Rows), fault.Message).
			Hint("name the columns that you need with fields, keep fewer rows, or raise limits.memory")
	}
	return err
}

// spread replaces the struct in cell i by its members, in lexicographic order or their own.
func (r *Result) spread(i int, outputs []plan.Output, inOrder bool, memory *coordinator.Reservation) error {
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
	if err := r.reserveColumns(len(names), memory); err != nil {
		return err
	}
	if !inOrder {
		slices.Sort(names)
	}
	places := make(map[string]int, len(names))
	for at, name := range names {
		places[name] = at
	}
	for n, row := range r.Rows {
		cells := make(value.Row, len(row)-1+len(names))
		copy(cells, row[:i])
		copy(cells[i+len(names):], row[i+1:])
		for _, m := range membersOf(row[i]) {
			if at, ok := places[m.Name]; ok {
				cells[i+at] = m.Value
			}
		}
		r.Rows[n] = cells
	}
	for _, name := range names {
		r.Columns = append(r.Columns, Column{Name: name, Type: value.Dynamic})
	}
	return nil
}

func membersOf(v value.Value) []value.Member {
	if v.Kind() != value.Struct {
		return nil
	}
	return v.Members()
}

// decideType widens a dynamic or numeric column over its values, to string if
// nothing narrower holds them, and converts the values to match.
func (r *Result) decideType(i int) {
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
