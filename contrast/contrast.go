// Package contrast answers the diff command: it counts values, pairs of values and patterns
// on either side of a condition, and keeps the differences that chance does not explain.
//
// All counting is done by plans, which pushdown may send to the cluster. Start reading at Run.
package contrast

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

// Source runs the logical plans of a diff.
type Source interface {
	// Run passes the rows of a plan to each. If reusable, the plan is worth keeping slices of.
	Run(ctx context.Context, n plan.Node, reusable bool, each func(value.Row) error) error
	// IsCostly reports whether an aggregate would read documents, by a script or in the coordinator.
	IsCostly(ctx context.Context, n *plan.Aggregate) (bool, error)
	// Hold reads a plan now, and returns one that has the same rows until the diff ends.
	Hold(ctx context.Context, n plan.Node) (plan.Node, error)
}

// finding is a value, a pair of values or a pattern, with its rows on either side.
type finding struct {
	fields []string
	values []value.Value
	sample value.Value
	counts
}

// comparison is one run of a Diff.
type comparison struct {
	*plan.Diff
	zone   value.Zone
	source Source
	sides  counts
	// isHeld is set if the input is held rows, and selection if only the selected ones are held.
	isHeld    bool
	selection *selection
}

// Run returns the rows of a Diff.
func Run(ctx context.Context, d *plan.Diff, zone value.Zone, source Source) ([]value.Row, error) {
	c := &comparison{Diff: d, zone: zone, source: source}
	if err := c.holdCostlyRows(ctx); err != nil {
		return nil, err
	}
	// The patterns' counts include the rows without a line, and so give the totals.
	count := c.totals
	if len(d.Lines) > 0 {
		count = c.patterns
	}
	found, err := count(ctx)
	if err != nil {
		return nil, err
	}
	if c.sides.selected == 0 || c.sides.baseline == 0 {
		diag.Warn(ctx, "diff has nothing to compare: the condition holds for %d of %d rows", c.sides.selected, c.sides.all())
		return nil, nil
	}
	values, err := c.values(ctx)
	if err != nil {
		return nil, err
	}
	found = significant(append(found, slices.Clone(values)...), c.sides, func(f finding) float64 { return f.chance(c.sides) })
	c.rank(found)
	pairs, err := c.pairs(ctx, found, values)
	found = append(found, pairs...)
	c.rank(found)
	var rows []value.Row
	for _, f := range found[:min(len(found), d.Limit)] {
		rows = append(rows, c.row(f))
	}
	return rows, err
}

func (c *comparison) rank(found []finding) {
	slices.SortFunc(found, func(a, b finding) int {
		return cmp.Or(cmp.Compare(b.score(c.sides), a.score(c.sides)), slices.Compare(a.fields, b.fields), slices.CompareFunc(a.values, b.values, value.Compare))
	})
}

func (c *comparison) row(f finding) value.Row {
	change := "down"
	switch {
	case f.baseline == 0:
		change = "new"
	case f.selected == 0:
		change = "gone"
	case f.isUp(c.sides):
		change = "up"
	}
	shown, _ := c.zone.Coerce(f.values[0], value.String)
	if len(f.values) > 1 {
		shown = value.OfString(c.zone.Shown(f.values[0]).Text() + ", " + c.zone.Shown(f.values[1]).Text())
	}
	return value.Row{
		value.OfString(strings.Join(f.fields, ", ")), shown, value.OfString(change), value.OfLong(f.selected), value.OfLong(f.baseline),
		value.OfDouble(math.Round(1000*f.score(c.sides)) / 1000), f.sample,
		value.OfDouble(float64(f.selected) / float64(c.sides.selected)), value.OfDouble(float64(f.baseline) / float64(c.sides.baseline)),
	}
}

// add counts rows towards a side.
func (c *counts) add(isBaseline bool, rows int64) {
	if isBaseline {
		c.baseline += rows
	} else {
		c.selected += rows
	}
}
