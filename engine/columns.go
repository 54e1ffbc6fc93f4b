package engine

import (
	"errors"
	"maps"
	"math"
	"slices"

	"pplproxy/coordinator"
	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// finishColumns gives the columns the names and types that only the data can tell.
func (r *Result) finishColumns(outputs []plan.Output, memory *coordinator.Reservation) error {
	shape := newShape(outputs)
	for _, row := range r.Rows {
		shape.See(row)
	}
	if err := r.reserveColumns(shape.SpreadNames(), memory); err != nil {
		return err
	}
	var finish func(value.Row) value.Row
	r.Columns, finish = shape.Layout()
	for i, row := range r.Rows {
		r.Rows[i] = finish(row)
	}
	return nil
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

// Shape works out a result's columns from its rows, one row at a time.
type Shape struct {
	// cells has an entry for each cell of a row.
	cells []shapeCell
	// named are the outputs' own names, which no member of a struct may take.
	named map[string]bool
}

// shapeCell is one column, or a struct whose members are columns.
type shapeCell struct {
	typing
	// members is nil unless the cell is spread. Its columns are in lexicographic order, or else in that of names.
	members map[string]*typing
	names   []string
	inOrder bool
}

func newShape(outputs []plan.Output) *Shape {
	s := &Shape{named: map[string]bool{}}
	for _, output := range outputs {
		cell := shapeCell{typing: typingOf(columnOf(output)), inOrder: output.InOrder}
		if output.Reported != value.Undefined { // a number that does not fit the type that SQL reports widens it again
			cell.column.Type = output.Reported
			cell.typing = typingOf(cell.column)
			cell.isFloat = output.Reported == value.Float
		}
		if output.Spread {
			cell.members = map[string]*typing{}
		}
		s.cells = append(s.cells, cell)
		s.named[output.Name] = !output.Spread
	}
	return s
}

// ShapeOf returns the shape of rows that are finished already.
func ShapeOf(columns []Column) *Shape {
	s := &Shape{}
	for _, column := range columns {
		s.cells = append(s.cells, shapeCell{typing: typing{column: column}})
	}
	return s
}

// See takes note of a row, and keeps nothing of its memory.
func (s *Shape) See(row value.Row) {
	for i := range s.cells {
		cell := &s.cells[i]
		if cell.members == nil {
			cell.see(row[i])
			continue
		}
		for _, m := range membersOf(row[i]) {
			if s.named[m.Name] {
				continue
			}
			if cell.members[m.Name] == nil {
				name := value.OfString(m.Name).Clone().Text()
				cell.members[name] = new(typingOf(Column{Name: name, Type: value.Dynamic}))
				cell.names = append(cell.names, name)
			}
			cell.members[m.Name].see(m.Value)
		}
	}
}

// SpreadNames counts the columns that only the data has named.
func (s *Shape) SpreadNames() (count int) {
	for _, cell := range s.cells {
		count += len(cell.names)
	}
	return count
}

// Layout returns the columns of the rows seen so far, and what gives one of those rows these columns. That may change the row.
func (s *Shape) Layout() (columns []Column, finish func(value.Row) value.Row) {
	var typings []typing
	// starts has each cell's first column, and places the columns of a spread one.
	starts, places := make([]int, len(s.cells)), map[int]map[string]int{}
	for i, cell := range s.cells {
		starts[i] = len(typings)
		if cell.members == nil {
			typings = append(typings, cell.decided())
			continue
		}
		names := cell.names
		if !cell.inOrder {
			names = slices.Sorted(maps.Keys(cell.members))
		}
		places[i] = map[string]int{}
		for _, name := range names {
			places[i][name] = len(typings)
			typings = append(typings, cell.members[name].decided())
		}
	}
	for _, t := range typings {
		columns = append(columns, t.column)
	}
	return columns, func(row value.Row) value.Row {
		if len(places) > 0 {
			row = spread(row, len(typings), starts, places)
		}
		for i := range typings {
			if t := &typings[i]; t.widens && (!t.isDynamic || row[i].Kind() != value.Array) {
				row[i] = value.CoerceEach(t.rounded(row[i]), t.column.Type)
			}
		}
		return row
	}
}

// spread replaces the structs in some cells by their members.
func spread(row value.Row, width int, starts []int, places map[int]map[string]int) value.Row {
	cells := make(value.Row, width)
	for i, v := range row {
		if places[i] == nil {
			cells[starts[i]] = v
			continue
		}
		for _, m := range membersOf(v) {
			if at, ok := places[i][m.Name]; ok {
				cells[at] = m.Value
			}
		}
	}
	return cells
}

func membersOf(v value.Value) []value.Member {
	if v.Kind() != value.Struct {
		return nil
	}
	return v.Members()
}

// typing widens a dynamic or numeric column over its values, to string if nothing narrower holds them.
type typing struct {
	column                       Column
	widens, isDynamic, hasArrays bool
	// isFloat is set if SQL reports the column as one.
	isFloat bool
}

func (t *typing) rounded(v value.Value) value.Value {
	if t.isFloat && v.Kind().IsNumeric() && math.Abs(v.Double()) <= math.MaxFloat32 {
		return value.CoerceEach(v, value.Float)
	}
	return v
}

func typingOf(column Column) typing {
	t := typing{column: column, isDynamic: column.Type == value.Dynamic}
	t.widens = t.isDynamic || column.Type.IsNumeric()
	if t.isDynamic {
		t.column.Type = value.Undefined
	}
	return t
}

func (t *typing) see(v value.Value) {
	if !t.widens {
		return
	}
	v = t.rounded(v)
	if kind := v.Kind(); kind == value.Array {
		t.hasArrays = true
	} else if kind.IsInteger() && t.column.Type.IsInteger() && value.Fits(t.column.Type, v.Long()) {
		return
	} else if widened, ok := value.Widen(t.column.Type, kind); ok {
		t.column.Type = widened
	} else {
		t.column.Type = value.String
	}
}

// decided returns a copy with the type that a result shows.
func (t *typing) decided() typing {
	final := *t
	switch {
	case t.column.Type == value.Undefined && t.hasArrays:
		final.column.Type = value.Array
	case t.column.Type == value.Decimal:
		final.column.Type = value.Double
	}
	return final
}
