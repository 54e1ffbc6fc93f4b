package translate

import (
	"slices"

	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// hitColumn is something that only a search can tell about a document, such as
// whether it matches a query. It is read by the scan that the document comes from
// and travels up with the row, so it can be used wherever the row still exists.
type hitColumn struct {
	of   value.Type
	kind schema.Kind
	// argument is that of the kind, given the paths of the fields that it is about. A kind that reads a path has none.
	argument func(table *schema.Table, fields []string) string
	// absent is its value for rows that do not have those fields.
	absent value.Value
}

// readFromHits adds a hitColumn about some fields to the current node. It is false
// if the fields are computed, or the rows are no longer documents.
func (b *binder) readFromHits(h hitColumn, fields ...plan.Expr) (*plan.Column, bool) {
	node, column := h.addTo(b.node, fields)
	if column == nil {
		return nil, false
	}
	b.node = node
	return column, true
}

// addTo returns n with the column added, or n and nil.
func (h hitColumn) addTo(n plan.Node, fields []plan.Expr) (plan.Node, *plan.Column) {
	switch n := n.(type) {
	case *plan.Scan:
		return h.addToScan(n, fields)
	case *plan.Union:
		return h.addToArms(n, fields)
	}
	var column *plan.Column
	added := plan.MapInputs(n, func(input plan.Node) plan.Node {
		if column == nil {
			input, column = h.addTo(input, fields)
		}
		return input
	})
	if project, ok := added.(*plan.Project); ok && column != nil {
		project.Keep = append(slices.Clip(project.Keep), column)
	}
	if column == nil || !passesOn(added, column) {
		return n, nil
	}
	return added, column
}

// passesOn reports whether a column of n's input is one of n's too.
func passesOn(n plan.Node, column *plan.Column) bool {
	switch n.(type) {
	case *plan.Filter, *plan.Extend, *plan.Sort, *plan.Limit, *plan.Window, *plan.Running, *plan.Dedup:
		return true
	}
	return slices.Contains(n.Columns(), column)
}

// hasHits reports whether a hitColumn about a field could be added to n.
func hasHits(n plan.Node, field *plan.Column) bool {
	if scan, ok := n.(*plan.Scan); ok {
		return slices.ContainsFunc(scan.Fields, func(f plan.ScanField) bool { return f.Column == field })
	}
	anyQuery := func(*schema.Table, []string) string { return "" }
	_, column := hitColumn{kind: schema.Match, argument: anyQuery}.addTo(n, []plan.Expr{field})
	return column != nil
}

func (h hitColumn) addToScan(scan *plan.Scan, fields []plan.Expr) (plan.Node, *plan.Column) {
	var paths []string
	for _, e := range fields {
		if convert, ok := e.(*plan.Convert); ok && h.argument != nil {
			e = convert.Value
		}
		i := slices.IndexFunc(scan.Fields, func(f plan.ScanField) bool { return plan.Expr(f.Column) == e })
		if i < 0 {
			return scan, nil
		}
		paths = append(paths, scan.Fields[i].Path)
	}
	cell := schema.Cell{Kind: h.kind}
	if h.argument != nil {
		cell.Argument = h.argument(scan.Table, paths)
	} else if f := scan.Table.Field(paths[0]); f != nil && h.differsFrom(f) {
		cell.Path = f.Path
	} else {
		return scan, nil
	}
	read := plan.NewScanField(cell, h.of)
	added := *scan
	added.Fields = extended(scan.Fields, read, func(f plan.ScanField) bool { return f.Column == nil })
	return &added, read.Column
}

// differsFrom reports whether a kind that reads a path has other values than the field.
func (h hitColumn) differsFrom(f *schema.Field) bool {
	if h.kind == schema.Normalized {
		return f.AsNormalized() != nil
	}
	return f.HasMillisecondDates()
}

func (h hitColumn) addToArms(union *plan.Union, fields []plan.Expr) (plan.Node, *plan.Column) {
	added := &plan.Union{}
	var column *plan.Column
	for _, arm := range union.Arms {
		var inArm []plan.Expr
		for _, e := range fields {
			i := slices.Index(plan.Exprs(union.Output), e)
			if i < 0 {
				return union, nil
			}
			inArm = append(inArm, arm.Values[i])
		}
		var cell plan.Expr = &plan.Literal{Value: h.absent, Of: h.of}
		input, read := h.addTo(arm.Input, inArm)
		if read != nil {
			cell, column = read, plan.NewColumn(read.Name, h.of)
		} else if len(inArm) == 0 || slices.ContainsFunc(inArm, func(e plan.Expr) bool { return !isNullLiteral(e) }) {
			return union, nil
		}
		added.Arms = append(added.Arms, plan.Arm{Input: input, Values: append(slices.Clip(arm.Values), cell)})
	}
	if column == nil {
		return union, nil
	}
	added.Output = append(slices.Clip(union.Output), column)
	return added, column
}

// showDatesAsWritten has the result show the fractions of a millisecond in a date
// field. The query itself sees milliseconds, as the index does, so that filters
// and sorts mean the same in the cluster and in the coordinator.
func (b *binder) showDatesAsWritten() {
	b.scope.fields = slices.Clone(b.scope.fields)
	for i, f := range b.scope.fields {
		if b.err != nil || f.hidden || f.column.Of != value.Timestamp {
			continue
		}
		if column, ok := b.readFromHits(hitColumn{of: value.Timestamp, kind: schema.AsWritten}, f.column); ok {
			b.scope.fields[i].column = column
		}
	}
}

// showHighlights adds the column _highlight, if it was asked for and the result's
// rows are documents.
func (b *binder) showHighlights() {
	if b.Highlight == "" || b.err != nil {
		return
	}
	section := func(*schema.Table, []string) string { return b.Highlight }
	if column, ok := b.readFromHits(hitColumn{of: value.Struct, kind: schema.Highlight, argument: section}); ok {
		b.scope.set("_highlight", column)
	}
}
