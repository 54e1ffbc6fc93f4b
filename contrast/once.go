package contrast

import (
	"context"
	"slices"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// A diff counts its rows many times. What the index cannot count is read once, and held.

// holdCostlyRows holds all rows if the input or a field is costly, and the selected ones if only the condition is.
func (c *comparison) holdCostlyRows(ctx context.Context) error {
	if len(c.Fields) == 0 {
		return nil
	}
	counts := &plan.Aggregate{Input: c.Input, Measures: []plan.Measure{plan.NewMeasure("count", nil)}}
	if !c.Candidates {
		counts.Keys = c.Fields
	}
	hold := c.holdAll
	costly, err := c.source.IsCostly(ctx, counts)
	if err == nil && !costly {
		hold = c.holdSelected
		costly, err = c.source.IsCostly(ctx, &plan.Aggregate{Input: plan.Filtered(c.Input, c.Condition), Measures: counts.Measures})
	}
	if err != nil || !costly {
		return err
	}
	err = hold(ctx)
	if (diag.HasCode(err, diag.LimitExceeded) || diag.HasCode(err, diag.Conflict)) && ctx.Err() == nil {
		return nil // rows that do not fit the disk, or that change between pages, can still be counted
	}
	return err
}

// held returns the rows of input with just some values, and those as they are read from it.
func (c *comparison) held(ctx context.Context, input plan.Node, values []plan.Assignment) (plan.Node, []plan.Assignment, error) {
	extend, kept := &plan.Extend{Input: input}, slices.Clone(values)
	project := &plan.Project{Input: extend}
	for i, a := range values {
		copied := plan.Assign(a.Column.Name, a.Value)
		extend.Computed = append(extend.Computed, copied)
		project.Keep = append(project.Keep, copied.Column)
		kept[i].Value = copied.Column
	}
	rows, err := c.source.Hold(ctx, project)
	return rows, kept, err
}

func (c *comparison) holdAll(ctx context.Context) error {
	condition := []plan.Assignment{plan.Assign("selected", c.Condition)}
	rows, values, err := c.held(ctx, c.Input, slices.Concat(condition, c.Fields, c.Lines))
	if err != nil {
		return err
	}
	d := *c.Diff
	d.Input = rows
	d.Condition = values[0].Value
	d.Fields = values[1 : 1+len(c.Fields)]
	d.Lines = values[1+len(c.Fields):]
	c.Diff = &d
	c.isHeld = true
	return nil
}

// selection is some rows, and the diff's fields as they are read from those.
type selection struct {
	rows   plan.Node
	fields []plan.Assignment
}

func (c *comparison) holdSelected(ctx context.Context) error {
	rows, fields, err := c.held(ctx, plan.Filtered(c.Input, c.Condition), c.Fields)
	if err == nil {
		c.selection = &selection{rows: rows, fields: fields}
	}
	return err
}

// countSelected counts the held selection by some of the diff's fields.
func (c *comparison) countSelected(ctx context.Context, most int, fields []plan.Assignment) (map[string]int64, error) {
	groups := &plan.Aggregate{Input: c.selection.rows, Measures: []plan.Measure{plan.NewMeasure("count", nil)}}
	for _, f := range fields {
		at := slices.IndexFunc(c.selection.fields, func(held plan.Assignment) bool { return held.Column == f.Column })
		groups.Keys = append(groups.Keys, c.selection.fields[at])
	}
	counts := map[string]int64{}
	return counts, c.source.Run(ctx, groups, false, func(row value.Row) error {
		if counts[groupKey(row[:len(fields)])] = row[len(fields)].Long(); len(counts) > most {
			return errTooMany
		}
		return nil
	})
}

func groupKey(values value.Row) string { return string(value.AppendKey(nil, value.OfArray(values))) }
